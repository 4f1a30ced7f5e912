#include "ops/factorisations.h"

#include "tests/conformance/conformance.h"

namespace samebits::detail {
namespace {

Tensors factors_of(const Tensor& a) {
  const auto [rows, l, u] = lu(a);
  const auto [q, r] = qr(a, a.shape()[1] < 100);
  const auto [left, values, right] = svd(a, false);
  Tensors all = {rows, l, u, q, r, left, values, right};
  if (a.shape()[1] == a.shape()[2]) {
    const auto [eigenvalues, vectors] = eigh(a);
    all.insert(all.end(), {eigenvalues, vectors, slogdet(a).second});
  }
  return all;
}

TEST(Conformance, TriangularSolves) {
  Random random(31);
  for (const DType dtype : kDTypes) {
    for (const auto& [size, sides] :
         {std::pair<Index, Index>{1, 1}, {5, 3}, {70, 1}, {37, 70}, {20, 530}, {460, 13}}) {
      const Tensor a = (random.tensor(dtype, {size, size}) * 0.25) + eye(size, dtype);
      const Tensor b = random.tensor(dtype, {size, sides});
      expect_conformance({solve_triangular(a, b), solve_triangular(a, b, {.lower = true}),
                          solve_triangular(a, b, {.transpose = true, .unit_diagonal = true}),
                          solve_triangular(a, b, {.lower = true, .transpose = true})});
    }
    const Tensor batch = round(random.tensor(dtype, {400, 9, 9}));
    expect_conformance({solve_triangular(batch, swap_last_axes(batch))});
  }
}

TEST(Conformance, Factorisations) {
  Random random(32);
  for (const DType dtype : kDTypes) {
    for (const Shape& shape : std::vector<Shape>{
             {1, 1, 1}, {150, 6, 6}, {2, 17, 17}, {2, 9, 40}, {1, 300, 35}, {1, 101, 101}}) {
      expect_conformance(factors_of(random.tensor(dtype, shape)));
    }
  }
}

TEST(Conformance, FactorisationsAtTheirCorners) {
  Random random(33);
  for (const DType dtype : kDTypes) {
    const Tensor a = random.tensor(dtype, {1, 19, 19});
    const double far = dtype == DType::f64 ? 700 : 85;
    const Tensor corners =
        concatenate({round(a * 0.6), ones_like(a), a * 0, exp(a * far),
                     a * exp(full({}, -1.03 * far, dtype)), 1 / round(a), log(a)},
                    0);
    expect_conformance(factors_of(corners));
    expect_conformance(factors_of(swap_last_axes(slice(corners, 2, 3, 11))));
  }
}

// The reference shares the algorithms' own arithmetic, so only this compares that among compilers
// and processors.
TEST(Conformance, FactorsHaveTheSameBitsInEveryBuild) {
  Random random(35);
  std::uint64_t digest = 0;
  for (const DType dtype : kDTypes) {
    for (const Shape& shape : {Shape{1, 110, 110}, Shape{1, 200, 70}}) {
      for (const Tensor& factor : evaluate(factors_of(random.tensor(dtype, shape)))) {
        for (const double x : values_of(factor))
          digest = (std::rotl(digest, 5) ^ std::bit_cast<std::uint64_t>(x)) * 1'000'003;
      }
    }
  }
  EXPECT_EQ(digest, 6'803'373'058'146'857'074U);
}

TEST(Conformance, FactorsHaveTheSameBitsWithoutTheirVectors) {
  Random random(34);
  for (const DType dtype : kDTypes) {
    const Tensor a = random.tensor(dtype, {2, 40, 40});
    EXPECT_TRUE(same_bits(values_of(eigenvalues(a)), values_of(eigh(a).first)));
    EXPECT_TRUE(same_bits(values_of(singular_values(a)), values_of(svd(a).s)));
    EXPECT_TRUE(same_bits(values_of(qr_triangle(a)), values_of(qr(a).second)));
  }
}

}  // namespace
}  // namespace samebits::detail

// What the operations compute, against values worked out by other means.
#include <mpfr.h>

#include "tests/support/support.h"

namespace samebits::detail {
namespace {

Tensor matrix(const Shape& shape, const Numbers& values) {
  return from_values(values, DType::f64, shape);
}

TEST(Operations, ShapesMoveElementsAsInNumPy) {
  const Tensor x = matrix({2, 3}, {1, 2, 3, 4, 5, 6});
  EXPECT_EQ(values_of(transpose(x)), (Numbers{1, 4, 2, 5, 3, 6}));
  EXPECT_EQ(values_of(reshape(transpose(x), {2, 3}) + x), (Numbers{2, 6, 5, 9, 8, 12}));
  EXPECT_EQ(values_of(slice(x, 1, 1, 3)), (Numbers{2, 3, 5, 6}));
  EXPECT_EQ(values_of(concatenate({x, slice(x, 1, 0, 1)}, 1)), (Numbers{1, 2, 3, 1, 4, 5, 6, 4}));
  EXPECT_EQ(values_of(x * matrix({2, 1}, {10, 100})), (Numbers{10, 20, 30, 400, 500, 600}));
  EXPECT_EQ(values_of(one_hot(matrix({2, 1}, {2, 0}), 3)), (Numbers{0, 0, 1, 1, 0, 0}));
  EXPECT_EQ(values_of(sum(x, 0)), (Numbers{5, 7, 9}));
  EXPECT_EQ(values_of(matmul(x, transpose(x))), (Numbers{14, 32, 32, 77}));
}

TEST(Operations, ReductionsOfNothing) {
  const Tensor empty = matrix({2, 0}, {});
  EXPECT_EQ(values_of(sum(empty, 1)), (Numbers{0, 0}));
  EXPECT_EQ(values_of(matmul(empty, transpose(empty))), Numbers(4));
  EXPECT_EQ(values_of(sum(empty, 0)), Numbers());
}

TEST(Operations, CornersAreDefined) {
  const Tensor a = vector_of({-0.0, 0.0, kNaN, 1, -kNaN});
  const Tensor b = vector_of({0.0, -0.0, 1, kNaN, 1});
  EXPECT_TRUE(same_bits(values_of(maximum(a, b)), {0.0, 0.0, kNaN, kNaN, kNaN}));
  EXPECT_TRUE(same_bits(values_of(minimum(a, b)), {-0.0, -0.0, kNaN, kNaN, kNaN}));
  EXPECT_TRUE(same_bits(values_of(a + 0.0), {0.0, 0.0, kNaN, 1, kNaN}));
  EXPECT_TRUE(same_bits(values_of(vector_of({kInfinity, 0}) * 0.0), {kNaN, 0}));
  EXPECT_EQ(values_of(argmax(matrix({3, 3}, {1, 7, 7, 9, kNaN, kNaN, 2, 2, 2}), 1)),
            (Numbers{1, 1, 0}));
}

TEST(Operations, SumOfManyOnesIsExactInF32) {
  EXPECT_EQ(values_of(sum(full(DType::f32, {Index{1} << 25}, 1)))[0], 0x1p25);
}

// NIST's NumAcc4: 10000000.2, then 500 pairs of 10000000.1 and 10000000.3.
TEST(Operations, SumIsWithinThePairwiseBound) {
  Numbers values = {10000000.2};
  for (int i = 0; i < 500; ++i) values.insert(values.end(), {10000000.1, 10000000.3});
  const double roundings =
      7 + 5 + 2 + 1;  // Along a lane, across lanes, up the tree; the data's own.
  EXPECT_NEAR(values_of(sum(vector_of(values)))[0], 10010000200.2, roundings * 0x1p-53 * 1.001e10);
}

TEST(Operations, DotAndMatmulAreCloseToMpfr) {
  constexpr Index kCount = 10'000;
  Random random(1);
  const Numbers a = random.numbers(kCount, 0, 1);
  const Numbers b = random.numbers(kCount, 0, 1);
  mpfr_t total;
  mpfr_t term;
  mpfr_inits2(200, total, term, nullptr);
  mpfr_set_zero(total, 1);
  for (Index i = 0; i < kCount; ++i) {
    mpfr_set_d(term, a[i], MPFR_RNDN);
    mpfr_mul_d(term, term, b[i], MPFR_RNDN);
    mpfr_add(total, total, term, MPFR_RNDN);
  }
  const double exact = mpfr_get_d(total, MPFR_RNDN);
  mpfr_clears(total, term, nullptr);
  const double rounding = 0x1p-53 * exact;
  EXPECT_NEAR(values_of(dot(vector_of(a), vector_of(b), 0))[0], exact, (8 + 5 + 6) * rounding);
  EXPECT_NEAR(values_of(matmul(matrix({1, kCount}, a), matrix({kCount, 1}, b)))[0], exact,
              (256 + 6) * rounding);
}

TEST(Operations, CholeskyAndSolve) {
  const Tensor u = cholesky(matrix({1, 3, 3}, {4, 12, -16, kNaN, 37, -43, kNaN, kNaN, 98}), 0);
  EXPECT_EQ(values_of(u), (Numbers{2, 6, -8, 0, 1, 5, 0, 0, 3}));
  const Tensor half =
      solve_triangular(transpose(u, {0, 2, 1}), matrix({1, 3}, {-20, -43, 192}), false);
  EXPECT_EQ(values_of(solve_triangular(u, half, true)), (Numbers{1, 2, 3}));
  EXPECT_EQ(values_of(cholesky(matrix({1, 2, 2}, {1, 1, 1, 1}), 0.25)), (Numbers{1, 1, 0, 0.5}));
}

TEST(Operations, MistakesNameTheOperationAndBothShapes) {
  const Tensor a = full(DType::f64, {2, 3}, 0);
  EXPECT_EQ(error_of([&] { return a + full(DType::f64, {4}, 0); }),
            "add of f64 (2, 3) and f64 (4,): the shapes do not broadcast");
  EXPECT_EQ(error_of([&] { return matmul(a, a); }),
            "matmul of f64 (2, 3) and f64 (2, 3): the inner extents differ");
  EXPECT_EQ(error_of([&] { return a * full(DType::f32, {2, 3}, 0); }),
            "multiply of f64 (2, 3) and f32 (2, 3): the dtypes differ");
  EXPECT_EQ(error_of([&] { return sum(a, 2); }), "sum of f64 (2, 3): there is no such axis");
}

}  // namespace
}  // namespace samebits::detail

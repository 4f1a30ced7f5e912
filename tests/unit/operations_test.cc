// The operations' corners and their rounding. tests/operations has their plain meanings.
#include <mpfr.h>

#include "tests/support/support.h"

namespace samebits::detail {
namespace {

Tensor matrix(const Shape& shape, const Numbers& values) {
  return from_values(values, DType::f64, shape);
}

TEST(Operations, ReductionsOfNothing) {
  const Tensor empty = matrix({2, 0}, {});
  EXPECT_EQ(values_of(sum_along(empty, 1)), (Numbers{0, 0}));
  EXPECT_EQ(values_of(matmul(empty, transpose(empty))), Numbers(4));
  EXPECT_EQ(values_of(sum_along(empty, 0)), Numbers());
}

TEST(Operations, CornersAreDefined) {
  const Tensor a = vector_of({-0.0, 0.0, kNaN, 1, -kNaN});
  const Tensor b = vector_of({0.0, -0.0, 1, kNaN, 1});
  EXPECT_TRUE(same_bits(values_of(maximum(a, b)), {0.0, 0.0, kNaN, kNaN, kNaN}));
  EXPECT_TRUE(same_bits(values_of(minimum(a, b)), {-0.0, -0.0, kNaN, kNaN, kNaN}));
  EXPECT_TRUE(same_bits(values_of(a + 0.0), {0.0, 0.0, kNaN, 1, kNaN}));
  EXPECT_TRUE(same_bits(values_of(vector_of({kInfinity, 0}) * 0.0), {kNaN, 0}));
  EXPECT_EQ(values_of(argmax_along(matrix({3, 3}, {1, 7, 7, 9, kNaN, kNaN, 2, 2, 2}), 1)),
            (Numbers{1, 1, 0}));
}

TEST(Operations, SumOfManyOnesIsExactInF32) {
  EXPECT_EQ(values_of(sum(full({Index{1} << 25}, 1, DType::f32)))[0], 0x1p25);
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
  EXPECT_NEAR(values_of(dot_along(vector_of(a), vector_of(b), 0))[0], exact,
              (8 + 5 + 6) * rounding);
  EXPECT_NEAR(values_of(matmul(matrix({1, kCount}, a), matrix({kCount, 1}, b)))[0], exact,
              (256 + 6) * rounding);
}

TEST(Operations, CholeskyAndSolve) {
  const Tensor u =
      upper_cholesky(matrix({1, 3, 3}, {4, 12, -16, kNaN, 37, -43, kNaN, kNaN, 98}), 0);
  EXPECT_EQ(values_of(u), (Numbers{2, 6, -8, 0, 1, 5, 0, 0, 3}));
  const Tensor half = substitution(transpose(u, {0, 2, 1}), matrix({1, 3}, {-20, -43, 192}), false);
  EXPECT_EQ(values_of(substitution(u, half, true)), (Numbers{1, 2, 3}));
  EXPECT_EQ(values_of(upper_cholesky(matrix({1, 2, 2}, {1, 1, 1, 1}), 0.25)),
            (Numbers{1, 1, 0, 0.5}));
}

TEST(Operations, ConversionsSaturateAndLateIndicesOutOfRangeGiveNaN) {
  const Tensor x = constant({-1e300, -2.9, kNaN, 2.9, 0x1p63, kInfinity}, {6});
  using Limits = std::numeric_limits<std::int64_t>;
  EXPECT_EQ(astype(x, DType::i64).values<std::int64_t>(),
            (Shape{Limits::min(), -2, 0, 2, Limits::max(), Limits::max()}));
  EXPECT_TRUE(
      same_bits(take(arange(3), astype(x, DType::i32)).values(), {kNaN, 1, 0, 2, kNaN, kNaN}));
}

TEST(Operations, IntegersAreComparedExactly) {
  constexpr std::int64_t kLarge = std::numeric_limits<std::int64_t>::max();
  const Tensor a(Shape{kLarge, kLarge - 1, -kLarge, 3}, {4});
  const Tensor b(Shape{kLarge}, {});
  EXPECT_EQ(equal(a, b).values(), (Numbers{1, 0, 0, 0}));
  EXPECT_EQ(less(a, b).values(), (Numbers{0, 1, 1, 1}));
  EXPECT_EQ(greater_equal(a, 2.5).values(), (Numbers{1, 1, 0, 1}));
}

static_assert(!std::is_convertible_v<double, Axes> && !std::is_convertible_v<bool, Axes>);

TEST(Operations, NormsNeitherOverflowNorUnderflow) {
  for (const auto& [dtype, scale] : {std::pair(DType::f64, 0x1p1020),
                                     {DType::f64, 0x1p-1074},
                                     {DType::f32, 0x1p124},
                                     {DType::f32, 0x1p-149}}) {
    EXPECT_EQ(vector_norm(constant({3 * scale, -4 * scale}, {2}, dtype)).values()[0], 5 * scale);
  }
  EXPECT_EQ(clip_by_norm(constant({0x3p1000, 0x4p1000}, {2}), 10).values(), (Numbers{6, 8}));
}

TEST(Operations, MatricesThatCannotBeFactoredAreNotFinite) {
  EXPECT_TRUE(std::isnan(cholesky(constant({1, 2, 2, 1}, {2, 2})).values()[3]));
  EXPECT_FALSE(std::isfinite(inv(ones({2, 2})).values()[0]));
  EXPECT_EQ(matmul(eye(2), ones({2}), {.beta = 0, .c = full({2}, kNaN)}).values(), Numbers(2, 1));
}

TEST(Operations, ALargeSystemLeavesAResidualOfRounding) {
  Random random(2);
  const Tensor a = random.tensor(DType::f64, {150, 150});
  const Tensor b = random.tensor(DType::f64, {150, 37});
  const Tensor x = eval(solve(a, b));
  EXPECT_LT((max(abs(matmul(a, x) - b)) / max(abs(x))).values()[0], 150 * 0x1p-52);
}

}  // namespace
}  // namespace samebits::detail

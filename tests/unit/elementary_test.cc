// The elementary functions against MPFR.
#include <mpfr.h>

#include <functional>
#include <iostream>
#include <numbers>

#include "tests/unit/ulps.h"

namespace samebits::detail {
namespace {

constexpr Index kSamplesPerRange = 5000;

struct Case {
  const char* name;
  std::function<Tensor(const Tensor&, const Tensor&)> ours;
  std::function<void(mpfr_ptr, mpfr_ptr)> exact;  // It leaves its result in the first.
  double bound = 1;                               // In ulps.
};

void PrintTo(const Case& function, std::ostream* out) { *out << function.name; }

Case of_one(const char* name, Tensor (*ours)(const Tensor&),
            int (*exact)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t), double bound = 1) {
  return {name, [=](const Tensor& x, const Tensor&) { return ours(x); },
          [=](mpfr_ptr x, mpfr_ptr) { exact(x, x, MPFR_RNDN); }, bound};
}

Case of_two(const char* name, Tensor (*ours)(const Term&, const Term&),
            int (*exact)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t)) {
  return {name, ours, [=](mpfr_ptr x, mpfr_ptr y) { exact(x, x, y, MPFR_RNDN); }};
}

int exact_sigmoid(mpfr_ptr x, mpfr_srcptr argument, mpfr_rnd_t rounding) {
  mpfr_neg(x, argument, rounding);
  mpfr_exp(x, x, rounding);
  mpfr_add_ui(x, x, 1, rounding);
  return mpfr_ui_div(x, 1, x, rounding);
}

int exact_softplus(mpfr_ptr x, mpfr_srcptr argument, mpfr_rnd_t rounding) {
  if (mpfr_cmp_ui(argument, 1000) > 0) return 0;  // The rest is below 1e-434.
  mpfr_exp(x, argument, rounding);
  return mpfr_log1p(x, x, rounding);
}

Numbers corners_of(DType dtype) {
  Numbers all;
  with_type(dtype, [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    const T root = std::numbers::sqrt2_v<T>;
    const T overflow = std::log(Limits::max());
    // Of all the numbers of its dtype, the nearest to a multiple of pi / 2.
    const auto hardest = static_cast<T>(sizeof(T) == 8 ? std::ldexp(6381956970095103.0, 797)
                                                       : std::ldexp(16367173.0, 72));
    for (const T edge :
         {T{0}, T{0.5}, T{1}, T{2}, T{2.5}, T{3}, Limits::denorm_min(), Limits::min(),
          Limits::max(), Limits::infinity(), Limits::quiet_NaN(), 1 / Limits::epsilon(), overflow,
          overflow + std::numbers::ln2_v<T>, root, root / 2, root - 1, 1 - (root / 2), hardest}) {
      for (const T near : {edge, std::nextafter(edge, T{0}), std::nextafter(edge, Limits::max())}) {
        all.insert(all.end(), {near, -near});
      }
    }
  });
  return all;
}

Numbers arguments_for(DType dtype) {
  Random random(1);
  const bool wide = dtype == DType::f64;
  Numbers all;
  const double lowest = wide ? -750 : -106;
  const std::vector<std::pair<double, double>> ranges = {
      {-1, 1}, {0.5, 2}, {-40, 40}, {lowest, -lowest}, {lowest, lowest + 45}, {-1, -0.99}};
  for (const auto& [low, high] : ranges) {
    const Numbers part = random.numbers(kSamplesPerRange, low, high);
    all.insert(all.end(), part.begin(), part.end());
  }
  for (Index i = 0; i < kSamplesPerRange; ++i) {
    const std::uint64_t bits = random.bits();
    all.push_back(wide ? std::bit_cast<double>(bits) : std::bit_cast<float>(std::uint32_t(bits)));
    const double small = std::ldexp(random.uniform(-1, 1), -static_cast<int>(random.below(60)));
    all.push_back(small);
    all.push_back(1 + small);
    all.push_back(std::numbers::pi / 2 *
                  std::round(std::ldexp(random.uniform(0, 1), static_cast<int>(random.below(34)))));
  }
  return all;
}

// Every pair of corners. Then second arguments of any size, of the first's size, and such that a
// power lies anywhere in the range.
std::pair<Numbers, Numbers> argument_pairs(DType dtype) {
  Random random(2);
  Numbers first = arguments_for(dtype);
  Numbers second(first.size());
  for (std::size_t i = 0; i < first.size(); ++i) {
    const double range = (dtype == DType::f64 ? 750 : 106) / std::log(std::abs(first[i]));
    const std::array choices = {first[random.below(std::ssize(first))],
                                first[i] * random.uniform(-4, 4), range * random.uniform(-1, 1),
                                std::round(random.uniform(-30, 30))};
    second[i] = choices[random.below(4)];
  }
  const Numbers corners = corners_of(dtype);
  for (const double corner : corners) {
    first.insert(first.end(), corners.size(), corner);
    second.insert(second.end(), corners.begin(), corners.end());
  }
  return {values_of(vector_of(first, dtype)), values_of(vector_of(second, dtype))};
}

class Elementary : public testing::TestWithParam<Case> {};

TEST_P(Elementary, IsWithinItsBoundOfMpfr) {
  const Case& function = GetParam();
  mpfr_t exact;
  mpfr_t other;
  mpfr_inits2(96, exact, other, nullptr);
  for (const DType dtype : kDTypes) {
    const auto [first, second] = argument_pairs(dtype);
    const Numbers results =
        values_of(function.ours(vector_of(first, dtype), vector_of(second, dtype)));
    std::pair<double, std::size_t> worst;
    for (std::size_t i = 0; i < first.size(); ++i) {
      mpfr_set_d(exact, first[i], MPFR_RNDN);
      mpfr_set_d(other, second[i], MPFR_RNDN);
      function.exact(exact, other);
      worst = std::max(worst, {error_in_ulps(results[i], exact, dtype), i});
    }
    std::cout << function.name << ' ' << to_string(dtype) << ": " << worst.first << " ulp\n";
    EXPECT_LE(worst.first, function.bound)
        << "at " << first[worst.second] << ", " << second[worst.second];
  }
  mpfr_clears(exact, other, nullptr);
}

INSTANTIATE_TEST_SUITE_P(
    All, Elementary,
    testing::Values(of_one("floor", floor, mpfr_rint_floor, 0),
                    of_one("ceil", ceil, mpfr_rint_ceil, 0), of_one("round", round, mpfr_rint, 0),
                    of_one("sqrt", sqrt, mpfr_sqrt, 0.5), of_one("exp", exp, mpfr_exp),
                    of_one("expm1", expm1, mpfr_expm1), of_one("log", log, mpfr_log),
                    of_one("log1p", log1p, mpfr_log1p), of_one("log2", log2, mpfr_log2),
                    of_one("log10", log10, mpfr_log10), of_one("sin", sin, mpfr_sin),
                    of_one("cos", cos, mpfr_cos), of_one("tan", tan, mpfr_tan),
                    of_one("asin", asin, mpfr_asin), of_one("acos", acos, mpfr_acos),
                    of_one("atan", atan, mpfr_atan), of_one("sinh", sinh, mpfr_sinh),
                    of_one("cosh", cosh, mpfr_cosh), of_one("tanh", tanh, mpfr_tanh),
                    of_one("asinh", asinh, mpfr_asinh), of_one("acosh", acosh, mpfr_acosh),
                    of_one("atanh", atanh, mpfr_atanh), of_one("sigmoid", sigmoid, exact_sigmoid),
                    of_one("softplus", softplus, exact_softplus), of_two("pow", pow, mpfr_pow),
                    of_two("atan2", atan2, mpfr_atan2), of_two("hypot", hypot, mpfr_hypot)),
    [](const auto& test) { return std::string(test.param.name); });

TEST(ElementaryValues, AreExactWhereTheTrueOnesAreNumbers) {
  const Tensor k = arange(23);
  Numbers tens = {1};
  while (tens.size() < 23) tens.push_back(10 * tens.back());
  EXPECT_EQ(pow(10, k).values(), tens);
  EXPECT_EQ(log10(vector_of(tens)).values(), k.values());
  EXPECT_EQ(log2(pow(2, arange(-1074, 1024))).values(), arange(-1074, 1024).values());
}

}  // namespace
}  // namespace samebits::detail

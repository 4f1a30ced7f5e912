// The elementary functions against MPFR.
#include <mpfr.h>

#include <iostream>
#include <numbers>

#include "tests/support/support.h"

namespace samebits::detail {
namespace {

constexpr Index kSamplesPerRange = 20'000;

struct Case {
  const char* name;
  Tensor (*ours)(const Tensor&);
  void (*exact)(mpfr_ptr);
  double bound;  // In ulps.
};

void exact_exp(mpfr_ptr x) { mpfr_exp(x, x, MPFR_RNDN); }
void exact_log(mpfr_ptr x) { mpfr_log(x, x, MPFR_RNDN); }
void exact_log1p(mpfr_ptr x) { mpfr_log1p(x, x, MPFR_RNDN); }
void exact_tanh(mpfr_ptr x) { mpfr_tanh(x, x, MPFR_RNDN); }
void exact_sqrt(mpfr_ptr x) { mpfr_sqrt(x, x, MPFR_RNDN); }

void exact_sigmoid(mpfr_ptr x) {
  mpfr_neg(x, x, MPFR_RNDN);
  exact_exp(x);
  mpfr_add_ui(x, x, 1, MPFR_RNDN);
  mpfr_ui_div(x, 1, x, MPFR_RNDN);
}

void exact_softplus(mpfr_ptr x) {
  if (mpfr_cmp_ui(x, 1000) > 0) return;  // The rest is below 1e-434.
  exact_exp(x);
  exact_log1p(x);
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
  }
  with_type(dtype, [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    const T root = std::numbers::sqrt2_v<T>;
    for (const T edge :
         {T{0}, T{1}, Limits::denorm_min(), Limits::min(), Limits::max(), Limits::infinity(),
          Limits::quiet_NaN(), std::log(Limits::max()), root, root / 2, root - 1, 1 - (root / 2)}) {
      for (const T near : {edge, std::nextafter(edge, T{0}), std::nextafter(edge, Limits::max())}) {
        all.insert(all.end(), {near, -near});
      }
    }
  });
  return values_of(vector_of(all, dtype));
}

// Infinite where a NaN, an infinity or the sign of a zero is wrong.
double error_in_ulps(double ours, mpfr_ptr exact, DType dtype) {
  const bool wide = dtype == DType::f64;
  const double nearest = wide ? mpfr_get_d(exact, MPFR_RNDN) : mpfr_get_flt(exact, MPFR_RNDN);
  if (std::isnan(nearest)) return std::isnan(ours) ? 0 : kInfinity;
  if (std::isinf(nearest) || mpfr_zero_p(exact) != 0)
    return same_bits({ours}, {nearest}) ? 0 : kInfinity;
  if (!std::isfinite(ours)) return kInfinity;
  const mpfr_exp_t ulp =
      std::max<mpfr_exp_t>(mpfr_get_exp(exact) - (wide ? 53 : 24), wide ? -1074 : -149);
  mpfr_sub_d(exact, exact, ours, MPFR_RNDN);
  mpfr_mul_2si(exact, exact, -ulp, MPFR_RNDN);
  return std::abs(mpfr_get_d(exact, MPFR_RNDN));
}

class Elementary : public testing::TestWithParam<Case> {};

TEST_P(Elementary, IsWithinItsBoundOfMpfr) {
  const Case& function = GetParam();
  mpfr_t exact;
  mpfr_init2(exact, 96);
  for (const DType dtype : kDTypes) {
    const Numbers arguments = arguments_for(dtype);
    const Numbers results = values_of(function.ours(vector_of(arguments, dtype)));
    std::pair worst(0.0, 0.0);
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      mpfr_set_d(exact, arguments[i], MPFR_RNDN);
      function.exact(exact);
      const double error = error_in_ulps(results[i], exact, dtype);
      if (error > worst.first) worst = {error, arguments[i]};
    }
    std::cout << function.name << ' ' << to_string(dtype) << ": " << worst.first << " ulp\n";
    EXPECT_LE(worst.first, function.bound) << "at " << worst.second;
  }
  mpfr_clear(exact);
}

INSTANTIATE_TEST_SUITE_P(
    All, Elementary,
    testing::Values(Case{"sqrt", sqrt, exact_sqrt, 0.5}, Case{"exp", exp, exact_exp, 1},
                    Case{"log", log, exact_log, 1}, Case{"log1p", log1p, exact_log1p, 1},
                    Case{"tanh", tanh, exact_tanh, 1}, Case{"sigmoid", sigmoid, exact_sigmoid, 1},
                    Case{"softplus", softplus, exact_softplus, 1}),
    [](const auto& test) { return std::string(test.param.name); });

}  // namespace
}  // namespace samebits::detail

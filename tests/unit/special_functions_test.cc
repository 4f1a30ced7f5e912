// The special functions against MPFR, or against series that it sums.
#include <functional>
#include <iostream>

#include "graph/primitives.h"
#include "tests/unit/exact_functions.h"
#include "tests/unit/ulps.h"

namespace samebits::detail {
namespace {

using Draw = std::function<double(Random&, DType)>;

Draw between(double low, double high) {
  return [=](Random& random, DType) { return random.uniform(low, high); };
}

Draw whole_between(Index low, Index high) {
  return [=](Random& random, DType) { return low + random.below(high - low + 1); };
}

// At any distance below 1, on either side.
Draw around(double centre) {
  return [=](Random& random, DType) {
    const double offset = random.uniform(-1, 1);
    return centre + std::ldexp(offset, -static_cast<int>(random.below(56)));
  };
}

double any_bits(Random& random, DType dtype) {
  const std::uint64_t bits = random.bits();
  return dtype == DType::f64 ? std::bit_cast<double>(bits)
                             : std::bit_cast<float>(static_cast<std::uint32_t>(bits));
}

double any_positive(Random& random, DType dtype) { return std::abs(any_bits(random, dtype)); }

double any_negative(Random& random, DType dtype) { return -any_positive(random, dtype); }

double near_a_pole(Random& random, DType dtype) {
  return around(-1 - static_cast<double>(random.below(20)))(random, dtype);
}

Numbers special_corners(DType dtype) {
  Numbers all;
  with_type(dtype, [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    for (const T edge : {T{0}, T{0.5}, T{0.875}, T{1}, T{2}, T{2.5}, T{3}, Limits::min(),
                         1 / Limits::max(), 1 / std::sqrt(Limits::max()), Limits::epsilon() / 4,
                         1 / Limits::epsilon(), Limits::infinity(), Limits::quiet_NaN()}) {
      for (const T near : {edge, std::nextafter(edge, T{0}), std::nextafter(edge, Limits::max())})
        all.insert(all.end(), {near, -near});
    }
  });
  return all;
}

using OfTwo = double (*)(double, double);

struct SpecialCase {
  const char* name;
  Op op;
  std::function<int(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t)> exact;
  double bound;                            // In ulps.
  Index samples;                           // Of each region.
  std::vector<std::vector<Draw>> regions;  // One way to draw each argument.
  bool (*takes_corner)(double, double) = [](double, double) { return true; };
  // Near a zero, the error is in ulps of this.
  OfTwo floor = [](double, double) { return 0.0; };
};

void PrintTo(const SpecialCase& function, std::ostream* out) { *out << function.name; }

auto unary(int (*exact)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t)) {
  return [=](mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr, mpfr_rnd_t rounding) {
    return exact(result, x, rounding);
  };
}

std::array<Numbers, 2> special_arguments(const SpecialCase& function, DType dtype) {
  Random random(3);
  std::array<Numbers, 2> all;
  for (const std::vector<Draw>& region : function.regions) {
    for (Index i = 0; i < function.samples; ++i) {
      all[0].push_back(region[0](random, dtype));
      all[1].push_back(region.size() == 2 ? region[1](random, dtype) : 0);
    }
  }
  const Numbers corners = special_corners(dtype);
  for (const double first : corners) {
    for (const double second : primitive(function.op).arity == 2 ? corners : Numbers{0}) {
      if (!function.takes_corner(first, second)) continue;
      all[0].push_back(first);
      all[1].push_back(second);
    }
  }
  for (Numbers& numbers : all) numbers = values_of(vector_of(numbers, dtype));
  return all;
}

class Special : public testing::TestWithParam<SpecialCase> {};

TEST_P(Special, IsWithinItsBoundOfMpfr) {
  const SpecialCase& function = GetParam();
  mpfr_t exact;
  mpfr_t other;
  mpfr_inits2(72, exact, other, nullptr);
  for (const DType dtype : kDTypes) {
    const auto [first, second] = special_arguments(function, dtype);
    Tensors operands = {vector_of(first, dtype), vector_of(second, dtype)};
    operands.resize(primitive(function.op).arity);
    const Numbers results = values_of(Tensor(function.op, operands));
    std::pair<double, std::size_t> worst;
    for (std::size_t i = 0; i < first.size(); ++i) {
      mpfr_set_d(exact, first[i], MPFR_RNDN);
      mpfr_set_d(other, second[i], MPFR_RNDN);
      function.exact(exact, exact, other, MPFR_RNDN);
      const double floor = function.floor(first[i], second[i]);
      worst = std::max(worst, {error_in_ulps(results[i], exact, dtype, floor), i});
    }
    std::cout << function.name << ' ' << to_string(dtype) << ": " << worst.first << " ulp\n";
    EXPECT_LE(worst.first, function.bound)
        << "at " << first[worst.second] << ", " << second[worst.second];
  }
  mpfr_clears(exact, other, nullptr);
}

bool is_not_negative(double x, double /*second*/) { return !(x < 0); }
bool is_negative(double x, double /*second*/) { return x < 0; }
double at_one(double /*x*/, double /*second*/) { return 1; }
double at_logarithm(double x, double /*second*/) { return std::max(1.0, std::log(-x)); }

// The exact series adds its terms one by one, so it must start near enough to 0.
bool is_summable(double first, double offset) {
  const bool is_far = offset < -100 && offset != std::floor(offset);
  return !(first > 100) && !is_far;
}

bool is_summable_above_zero(double first, double offset) {
  return is_summable(first, offset) && !(offset < 0);
}

bool is_summable_below_zero(double first, double offset) {
  return is_summable(first, offset) && offset < 0;
}

// With an odd exponent, terms of at least this size cancel.
double largest_term(double exponent, double /*offset*/) {
  return std::fmod(exponent, 2) == 1 ? std::exp2(exponent) : 0;
}

double largest_scaled_term(double order, double x) {
  return order >= 0 ? std::tgamma(order + 1) * largest_term(order + 1, x) : 0;
}

std::vector<SpecialCase> special_cases() {
  const Draw subnormal = [](Random& random, DType dtype) {
    return random.uniform(0, dtype == DType::f64 ? 0x1p-1022 : 0x1p-126);
  };
  const Draw root_of_digamma = around(1.4616321449683623);
  const auto positive = [](const Draw& draw) -> Draw {
    return [=](Random& random, DType dtype) { return std::abs(draw(random, dtype)); };
  };
  const std::vector<std::vector<Draw>> below_zero = {
      {between(-5, 0)}, {between(-200, 0)}, {near_a_pole}, {any_negative}};
  // clang-format off
  return {
      {"rsqrt", Op::rsqrt, unary(exact::rsqrt), 0.501, 3000,
       {{between(1, 4)}, {around(1)}, {any_bits}, {subnormal}}},
      {"cbrt", Op::cbrt, unary(mpfr_cbrt), 0.501, 3000,
       {{between(-8, 8)}, {around(1)}, {any_bits}, {subnormal}}},
      {"erf", Op::erf, unary(mpfr_erf), 1.1, 2000,
       {{between(-1, 1)}, {between(0.8, 2)}, {between(-7, 7)}, {around(0)}, {any_bits}, {subnormal}}},
      {"erfc", Op::erfc, unary(mpfr_erfc), 1.1, 1000,
       {{between(-6, 1)}, {between(0, 2)}, {between(0, 11)}, {between(9, 28)}, {around(0)}, {any_bits}}},
      {"erfinv", Op::erfinv, unary(exact::erfinv), 1.3, 2000,
       {{between(-1, 1)}, {between(0.99, 1)}, {around(-1)}, {around(0)}, {any_bits}, {subnormal}}},
      {"lgamma", Op::lgamma, unary(exact::lgamma), 1, 700,
       {{between(0, 4)}, {between(2, 100)}, {around(1)}, {around(2)}, {any_positive}, {subnormal}},
       is_not_negative},
      {"lgamma_below_zero", Op::lgamma, unary(exact::lgamma), 1, 700, below_zero, is_negative, at_one},
      {"digamma", Op::digamma, unary(mpfr_digamma), 1.3, 700,
       {{between(0, 2)}, {between(2, 5)}, {between(2, 100)}, {root_of_digamma}, {any_positive}},
       is_not_negative},
      {"digamma_below_zero", Op::digamma, unary(mpfr_digamma), 2, 700, below_zero, is_negative,
       at_logarithm},
      {"trigamma", Op::polygamma, exact::polygamma, 1, 500,
       {{whole_between(1, 1), between(0, 4)}, {whole_between(1, 1), between(2, 100)},
        {whole_between(1, 1), any_positive}},
       [](double order, double x) { return order == 1 && x > 0; }},
      {"polygamma", Op::polygamma, exact::polygamma, 1.5, 500,
       {{whole_between(2, 6), between(0, 20)}, {whole_between(2, 250), between(0, 150)},
        {whole_between(2, 9), any_positive}},
       is_summable_above_zero},
      {"polygamma_below_zero", Op::polygamma, exact::polygamma, 3, 500,
       {{whole_between(1, 12), between(-20, 0)}, {whole_between(1, 4), near_a_pole}},
       is_summable_below_zero, largest_scaled_term},
      {"zeta", Op::zeta, exact::zeta, 1.5, 300,
       {{between(1, 5), between(0, 20)}, {between(5, 100), between(0, 40)},
        {around(1), positive(around(0))}, {between(1, 3), any_positive}},
       is_summable_above_zero},
      {"zeta_below_zero", Op::zeta, exact::zeta, 3, 500,
       {{whole_between(2, 12), between(-20, 0)}, {between(1, 5), between(-20, 0)}},
       is_summable_below_zero, largest_term},
      {"remainder", Op::remainder, mpfr_fmod, 0, 3000,
       {{between(-100, 100), between(-3, 3)}, {whole_between(-99, 99), whole_between(-9, 9)},
        {any_bits, any_bits}, {any_bits, subnormal}}}};
  // clang-format on
}

INSTANTIATE_TEST_SUITE_P(All, Special, testing::ValuesIn(special_cases()),
                         [](const auto& test) { return std::string(test.param.name); });

TEST(SpecialValues, AreExactWhereTheTrueOnesAreNumbers) {
  for (const DType dtype : kDTypes) {
    const Tensor k = arange(-255, 256, dtype);
    EXPECT_EQ(cbrt(k * k * k).values(), k.values());
    const Tensor powers = pow(2, arange(-60, 60, dtype));
    EXPECT_EQ(rsqrt(square(powers)).values(), (1 / powers).values());
  }
}

TEST(SpecialValues, OfZetaAtAHugeExponentAreItsFirstTerm) {
  for (const DType dtype : kDTypes) {
    for (const double exponent : {1e9, 1e30, kInfinity}) {
      EXPECT_EQ(broadcast_apply(Op::zeta, {exponent, vector_of({0.5, 1, 2}, dtype)}).values(),
                (Numbers{kInfinity, 1, 0}));
    }
  }
}

}  // namespace
}  // namespace samebits::detail

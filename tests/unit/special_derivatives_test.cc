// The derivatives of the special functions.
#include "graph/primitives.h"
#include "samebits/samebits.h"
#include "tests/support/support.h"

namespace samebits::detail {
namespace {

using Unary = std::function<Tensor(const Tensor&)>;

Unary slope_of(const Unary& f, bool forward) {
  if (forward) return [f](const Tensor& x) { return jvp(f, x, ones_like(x)).second; };
  return [f](const Tensor& x) { return grad([f](const Tensor& t) { return sum(f(t)); })(x); };
}

Tensor zeta_of(const Term& s, const Term& q) { return broadcast_apply(Op::zeta, {s, q}); }
Tensor fmod_of(const Term& a, const Term& b) { return broadcast_apply(Op::remainder, {a, b}); }

TEST(SpecialDerivatives, MatchDifferencesToTheFourthOrderInBothModes) {
  constexpr double kStep = 1e-6;
  const Numbers positive = {0.3, 1, 2.5, 11};
  const Numbers any = {-2.7, -0.4, 0.3, 1, 2.5, 4};
  const std::vector<std::tuple<std::string, Unary, Numbers>> cases = {
      {"rsqrt", [](const Tensor& x) { return rsqrt(x); }, positive},
      {"cbrt", [](const Tensor& x) { return cbrt(x); }, any},
      {"erf", [](const Tensor& x) { return erf(x); }, any},
      {"erfc", [](const Tensor& x) { return erfc(x); }, any},
      {"erfinv", [](const Tensor& x) { return erfinv(x); }, {-0.9, 0, 0.4}},
      {"lgamma", [](const Tensor& x) { return lgamma(x); }, any},
      {"polygamma", [](const Tensor& x) { return polygamma(3, x); }, any},
      {"zeta", [](const Tensor& x) { return zeta_of(1.5, x); }, positive},
      {"remainder", [](const Tensor& x) { return fmod_of(x * x * x + 20.1, x * 3); }, any}};
  for (const auto& [name, function, points] : cases) {
    const Tensor x = vector_of(points);
    for (const int modes : {0b0000, 0b0101, 0b1110}) {
      Unary f = function;
      for (int order = 0; order < 4; ++order) {
        const Numbers estimates = ((f(x + kStep) - f(x - kStep)) / (2 * kStep)).values();
        f = slope_of(f, (modes >> order) % 2 == 1);
        for (std::size_t i = 0; const double slope : f(x).values()) {
          EXPECT_NEAR(slope, estimates[i], 1e-7 * (1 + std::abs(slope)))
              << name << ", order " << order + 1 << " at " << points[i];
          ++i;
        }
      }
    }
  }
}

TEST(SpecialDerivatives, OfADiscardedPoleAreZero) {
  const std::vector<std::pair<Unary, double>> cases = {
      {[](const Tensor& x) { return rsqrt(x); }, 0},
      {[](const Tensor& x) { return cbrt(x); }, 0},
      {[](const Tensor& x) { return erfinv(x); }, 1},
      {[](const Tensor& x) { return lgamma(x); }, -2},
      {[](const Tensor& x) { return digamma(x); }, 0},
      {[](const Tensor& x) { return polygamma(2, x); }, 0}};
  for (const auto& [f, pole] : cases) {
    const Unary masked = [&f = f](const Tensor& x) { return where(vector_of({0, 1}), f(x), 0); };
    const Tensor x = vector_of({pole, 0.5});
    for (const bool forward : {false, true}) {
      EXPECT_EQ(slope_of(masked, forward)(x).values(),
                (Numbers{0, slope_of(f, forward)(x).values()[1]}));
    }
  }
}

TEST(SpecialDerivatives, OfAProbitAtADoseOfZeroAreZero) {
  const Unary response = [](const Tensor& b) { return erf(b * log(vector_of({0, 1}))); };
  EXPECT_EQ(slope_of(response, false)(vector_of({2, 2})).values(), (Numbers{0, 0}));
}

// 1 / 0.1 rounds to 10, but 0.1 goes into 1 only nine times.
TEST(SpecialDerivatives, OfARemainderCountTheWholeDivisors) {
  const Unary by_divisor = [](const Tensor& b) { return fmod_of(vector_of({1, -1}), b); };
  EXPECT_EQ(slope_of(by_divisor, false)(vector_of({0.1, 0.1})).values(), (Numbers{-9, 9}));
}

TEST(SpecialDerivatives, ThatDoNotExistAreErrors) {
  const Tensor x = full({}, 2);
  EXPECT_NE(error_of([&] { polygamma(-1, x); }).find("the order is negative"), std::string::npos);
  const Unary by_exponent = [](const Tensor& s) { return zeta_of(s, 1); };
  EXPECT_NE(error_of([&] { slope_of(by_exponent, false)(x); }).find("its exponent"),
            std::string::npos);
}

}  // namespace
}  // namespace samebits::detail

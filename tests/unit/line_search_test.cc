#include "optim/line_search.h"

#include <functional>
#include <numbers>

#include "optim/stopping.h"
#include "tests/support/support.h"

namespace samebits::detail {
namespace {

using Line = std::function<std::pair<double, double>(double)>;  // A value and a slope.

// Section 5 of Moré and Thuente (1994).
std::vector<Line> more_thuente_functions() {
  std::vector<Line> lines = {
      [](double a) {
        return std::pair(-a / ((a * a) + 2), ((a * a) - 2) / std::pow((a * a) + 2, 2));
      },
      [](double step) {
        const double a = step + 0.004;
        return std::pair(std::pow(a, 4) * (a - 2), std::pow(a, 3) * ((5 * a) - 8));
      },
      [](double a) {
        const double turn = 39 * std::numbers::pi / 2;
        const bool between = std::abs(a - 1) < 0.01;
        const double base = between ? ((a - 1) * (a - 1) / 0.02) + 0.005 : std::abs(a - 1);
        const double slope = between ? (a - 1) / 0.01 : std::copysign(1.0, a - 1);
        return std::pair(base + (0.99 / turn * std::sin(turn * a)),
                         slope + (0.99 * std::cos(turn * a)));
      },
  };
  for (const auto& [b1, b2] : {std::pair(0.001, 0.001), {0.01, 0.001}, {0.001, 0.01}}) {
    lines.emplace_back([b1, b2](double a) {
      const double g1 = std::hypot(1, b1) - b1;
      const double g2 = std::hypot(1, b2) - b2;
      const double r1 = std::hypot(1 - a, b2);
      const double r2 = std::hypot(a, b1);
      return std::pair((g1 * r1) + (g2 * r2), (g1 * (a - 1) / r1) + (g2 * a / r2));
    });
  }
  return lines;
}

TEST(WolfeSearch, MeetsTheStrongConditionsOnTheFunctionsOfMoreAndThuente) {
  for (const Line& line : more_thuente_functions()) {
    for (const double first : {1e-3, 1e-1, 10.0, 1e3}) {
      const auto [value, slope] = line(0);
      WolfeSearch search({value, slope, rounding_noise(value, DType::f64)}, first);
      auto verdict = WolfeSearch::Verdict::go_on;
      double step = 0;
      while (verdict == WolfeSearch::Verdict::go_on) {
        step = search.step();
        verdict = search.tell(line(step).first, line(step).second, step * slope);
      }
      EXPECT_EQ(verdict, WolfeSearch::Verdict::accept);
      EXPECT_LE(line(step).first, value + (1e-4 * step * slope));
      EXPECT_LE(std::abs(line(step).second), 0.9 * std::abs(slope));
    }
  }
}

}  // namespace
}  // namespace samebits::detail

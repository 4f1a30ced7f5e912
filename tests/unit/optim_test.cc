#include <functional>
#include <numbers>

#include "optim/lbfgs.h"
#include "tests/support/support.h"

namespace samebits::detail {
namespace {

struct Evaluation {
  double value;
  Numbers gradient;
};

using Callback = std::function<Evaluation(const Numbers&)>;

struct Outcome {
  Status status;
  Numbers x;
  double value;
  std::vector<Numbers> visited;
};

Outcome minimise(const Callback& function, const Numbers& start, const LbfgsOptions& options = {}) {
  Lbfgs optimiser(vector_of(start), options);
  std::vector<Numbers> visited;
  while (!optimiser.done() && visited.size() < 5000) {
    Numbers& x = visited.emplace_back(start.size());
    read_values(optimiser.ask().x, DType::f64, x);
    const auto [value, gradient] = function(x);
    write_values(gradient, DType::f64, optimiser.ask().gradient);
    optimiser.tell(value);
  }
  return {optimiser.status(), values_of(optimiser.best_point()), optimiser.best_value(), visited};
}

using Line = std::function<std::pair<double, double>(double)>;  // A value and a slope.

Outcome minimise_line(const Line& line, double start) {
  return minimise(
      [&](const Numbers& x) { return Evaluation{line(x[0]).first, {line(x[0]).second}}; }, {start});
}

Callback rosenbrock(double factor = 1, double offset = 0) {
  return [=](const Numbers& x) {
    Evaluation result{0, Numbers(x.size())};
    for (std::size_t i = 0; i < x.size(); i += 2) {
      const double valley = x[i + 1] - (x[i] * x[i]);
      result.value += factor * ((100 * valley * valley) + ((1 - x[i]) * (1 - x[i])));
      result.gradient[i] = factor * ((-400 * x[i] * valley) - (2 * (1 - x[i])));
      result.gradient[i + 1] = factor * 200 * valley;
    }
    result.value += offset;
    return result;
  };
}

TEST(Lbfgs, SolvesRosenbrockWithShortAndTiledVectors) {
  for (const Index size : {2, 5000}) {
    Numbers start(size, 1);
    for (Index i = 0; i < size; i += 2) start[i] = -1.2;
    const Outcome outcome = minimise(rosenbrock(), start);
    EXPECT_EQ(outcome.status, Status::converged);
    EXPECT_LT(outcome.visited.size(), 80);
    for (const double x : outcome.x) ASSERT_NEAR(x, 1, 1e-8);
  }
}

TEST(Lbfgs, APowerOfTwoChangesNoIterate) {
  const auto expected = minimise(rosenbrock(), {-1.2, 1}).visited;
  EXPECT_EQ(minimise(rosenbrock(0x1p40), {-1.2, 1}).visited, expected);
  EXPECT_EQ(minimise(rosenbrock(0x1p-40), {-1.2, 1}).visited, expected);
}

TEST(Lbfgs, SlopesGuideItWhereValuesDrownInAnOffset) {
  const Outcome outcome = minimise(rosenbrock(1, 1e6), {-1.2, 1});
  EXPECT_EQ(outcome.status, Status::converged);
  for (const double x : outcome.x) EXPECT_NEAR(x, 1, 1e-6);
}

TEST(Lbfgs, ALimitOnEvaluationsReturnsTheBestPointWithItsOwnValue) {
  for (Index limit = 1; limit < 12; ++limit) {
    const Outcome outcome = minimise(rosenbrock(), {-1.2, 1}, {.max_evaluations = limit});
    EXPECT_EQ(outcome.status, Status::max_evaluations);
    EXPECT_EQ(outcome.visited.size(), limit);
    EXPECT_EQ(outcome.value, rosenbrock()(outcome.x).value);
    for (const Numbers& x : outcome.visited) EXPECT_LE(outcome.value, rosenbrock()(x).value);
  }
}

TEST(Lbfgs, SurvivesOverflowAndNaNInTrialSteps) {
  using std::pair;
  const Line cosh = [](double x) { return pair(2 * std::cosh(x), 2 * std::sinh(x)); };
  const std::vector<std::tuple<Line, double, double>> cases = {
      {cosh, 20, 0},
      {cosh, 700, 0},
      {[](double x) { return pair((100 * x) - std::log(x), 100 - (1 / x)); }, 0.5, 0.01},
      {[](double x) {
         return pair((10 * x) - std::log(1 - (x * x)), 10 + (2 * x / (1 - (x * x))));
       },
       0, (1 - std::sqrt(101.0)) / 10},
      {[](double x) { return pair(1e7 * (x - 1) * (x - 1), 2e7 * (x - 1)); }, 0, 1},
  };
  for (const auto& [line, start, solution] : cases) {
    const Outcome outcome = minimise_line(line, start);
    EXPECT_EQ(outcome.status, Status::converged) << "from " << start;
    EXPECT_NEAR(outcome.x[0], solution, 1e-8) << "from " << start;
  }
}

TEST(Lbfgs, ReportsWhatHappened) {
  using std::pair;
  const Outcome at_solution = minimise_line([](double x) { return pair(x * x, 2 * x); }, 0);
  EXPECT_EQ(at_solution.status, Status::converged);
  EXPECT_EQ(at_solution.visited.size(), 1);
  const Outcome nowhere = minimise_line([](double) { return pair(kNaN, kNaN); }, 1);
  EXPECT_EQ(nowhere.status, Status::not_finite);
  EXPECT_EQ(nowhere.visited.size(), 1);
  EXPECT_EQ(minimise_line([](double x) { return pair(x * x, -2 * x); }, 1).status, Status::stalled);
  EXPECT_EQ(minimise_line([](double x) { return pair(-x, -1.0); }, 0).status, Status::stalled);
}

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
      WolfeSearch search(value, slope, first, rounding_noise(value, DType::f64));
      auto verdict = WolfeSearch::Verdict::go_on;
      double step = 0;
      while (verdict == WolfeSearch::Verdict::go_on) {
        step = search.step();
        verdict = search.tell(line(step).first, line(step).second);
      }
      EXPECT_EQ(verdict, WolfeSearch::Verdict::accept);
      EXPECT_LE(line(step).first, value + (1e-4 * step * slope));
      EXPECT_LE(std::abs(line(step).second), 0.9 * std::abs(slope));
    }
  }
}

}  // namespace
}  // namespace samebits::detail

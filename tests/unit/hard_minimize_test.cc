// Small problems that break optimisers, with default options.
#include <numbers>

#include "tests/support/functions.h"

namespace samebits::detail {
namespace {

using std::pair;
using Line = std::function<pair<double, double>(double)>;  // A value and a slope.

Traced along(const Line& line, double start, const MinimizeOptions& options = {}) {
  const auto function = [&](std::span<const double> x, std::span<double> gradient) {
    gradient[0] = line(x[0]).second;
    return line(x[0]).first;
  };
  return traced_run(function, {start}, options);
}

testing::AssertionResult says(const Traced& result, std::string_view words) {
  if (result.message.find(words) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << result.message;
}

TEST(HardCases, OverflowAndNaNInTrialStepsAreSurvived) {
  const Line cosh = [](double x) { return pair(2 * std::cosh(x), 2 * std::sinh(x)); };
  const std::vector<std::tuple<Line, double, double>> cases = {
      {cosh, 20, 0},
      {cosh, 700, 0},
      {cosh, -709, 0},
      {[](double x) { return pair((100 * x) - std::log(x), 100 - (1 / x)); }, 0.5, 0.01},
      {[](double x) {
         return pair((10 * x) - std::log(1 - (x * x)), 10 + (2 * x / (1 - (x * x))));
       },
       0, (1 - std::sqrt(101.0)) / 10},
      {[](double x) { return pair(1e7 * (x - 1) * (x - 1), 2e7 * (x - 1)); }, 0, 1},
      {[](double x) { return pair(1e300 * (x - 1) * (x - 1), 2e300 * (x - 1)); }, 3.3, 1},
      {[](double x) { return pair(1e-290 * (x - 1) * (x - 1), 2e-290 * (x - 1)); }, 3.3, 1},
      {[](double x) { return pair(std::cosh(x - 2) - 1, std::sinh(x - 2)); }, 7, 2},
      {[](double x) { return pair(std::pow(x, 4), 4 * std::pow(x, 3)); }, 1.3, 0},
      {[](double x) { return pair(std::pow(x - 1, 4), 4 * std::pow(x - 1, 3)); }, 1e10, 1},
  };
  for (const auto& [line, start, solution] : cases) {
    const Traced result = along(line, start);
    EXPECT_EQ(result.status, Status::converged) << "from " << start << ": " << result.message;
    EXPECT_NEAR(result.x[0], solution, 1e-8) << "from " << start;
  }
}

TEST(HardCases, AnEvenFunctionFromAfarDoesNotEndAtItsMiddle) {
  const Line wells = [](double x) { return pair(std::pow((x * x) - 1, 2), 4 * x * ((x * x) - 1)); };
  for (const double start : {2e6, 1e7, 1e30})
    EXPECT_NEAR(std::abs(along(wells, start).x[0]), 1, 1e-8);
}

TEST(HardCases, AGradientThatIsInfiniteAtABound) {
  const MinimizeOptions unit{.lower = {0}, .upper = {1}};
  for (const double at_zero : {kNaN, 0.0}) {
    const Traced result =
        along([&](double x) { return pair(x == 0 ? at_zero : x * std::log(x), std::log(x) + 1); },
              0.9, unit);
    EXPECT_EQ(result.status, Status::converged);
    EXPECT_NEAR(result.x[0], 1 / std::numbers::e, 1e-9);
  }
  const Traced root =
      along([](double x) { return pair(std::sqrt(x), 0.5 / std::sqrt(x)); }, 0.9, unit);
  EXPECT_EQ(root.status, Status::converged);
  EXPECT_EQ(root.x[0], 0);
}

TEST(HardCases, APowerOfTwoChangesNoIterate) {
  const auto expected = traced_run(rosenbrock(), {-1.2, 1}).visited;
  for (const double factor : {0x1p40, 0x1p-40, 0x1p900, 0x1p-800}) {
    EXPECT_EQ(traced_run(rosenbrock(factor), {-1.2, 1}).visited, expected) << factor;
  }
}

TEST(HardCases, SlopesGuideItWhereValuesDrownInAnOffset) {
  for (const double offset : {1e6, -1e6, 1e12}) {
    const Traced result = traced_run(rosenbrock(1, offset), {-1.2, 1});
    EXPECT_EQ(result.status, Status::converged) << offset;
    for (const double x : result.x) EXPECT_NEAR(x, 1, 1e-6) << offset;
  }
}

TEST(HardCases, ACornerEndsNearItself) {
  for (const double corner : {0.0, 0.3}) {
    const Traced result = along(
        [&](double x) { return pair(std::abs(x - corner), std::copysign(1.0, x - corner)); }, 1.3);
    EXPECT_NEAR(result.x[0], corner, 1e-8);
    EXPECT_LT(result.evaluations, 1000);
  }
}

TEST(HardCases, ACreaseThatStopsTheRunIsNotCalledConverged) {
  const auto creased = [](std::span<const double> x, std::span<double> gradient) {
    const double valley = x[1] - (x[0] * x[0]);
    gradient[1] = std::copysign(10.0, valley);
    gradient[0] = (-2 * x[0] * gradient[1]) - (2 * (1 - x[0]));
    return (10 * std::abs(valley)) + ((1 - x[0]) * (1 - x[0]));
  };
  Random random(1);
  for (int i = 0; i < 20; ++i) {
    const Traced result = traced_run(creased, random.numbers(2, -2, 2));
    EXPECT_TRUE(result.status == Status::stalled || std::abs(result.x[0] - 1) < 1e-6)
        << result.x[0];
    EXPECT_LT(result.evaluations, 50'000);
  }
}

TEST(HardCases, AFunctionWithoutAMinimumIsNotCalledConverged) {
  for (const Line& line : {Line([](double x) { return pair(-x, -1.0); }),
                           Line([](double x) { return pair(-x * x, -2 * x); }),
                           Line([](double x) { return pair(-std::exp(x), -std::exp(x)); })}) {
    const Traced result = along(line, 0.5);
    EXPECT_EQ(result.status, Status::stalled);
    EXPECT_TRUE(says(result, "unbounded"));
    EXPECT_TRUE(std::isfinite(result.x[0]) && std::isfinite(result.value));
  }
  EXPECT_TRUE(says(along([](double x) { return pair(-x, -1.0); }, 0), "unbounded"));
  for (const Line& line : {Line([](double x) { return pair(-std::log(x), -1 / x); }),
                           Line([](double x) { return pair(std::log(x), 1 / x); }),
                           Line([](double x) { return pair(std::exp(-x), -std::exp(-x)); })}) {
    const Traced result = along(line, 0.5);
    EXPECT_NE(result.status, Status::converged) << result.x[0];
    EXPECT_TRUE(std::isfinite(result.x[0]) && std::isfinite(result.value));
  }
}

TEST(HardCases, TheStartCanEndTheRun) {
  const Traced at_solution = along([](double x) { return pair(x * x, 2 * x); }, 0);
  EXPECT_EQ(at_solution.status, Status::converged);
  EXPECT_EQ(at_solution.visited.size(), 1);
  for (const auto& nowhere : {pair(kNaN, kNaN), pair(1.0, kNaN), pair(kInfinity, 1.0)}) {
    const Traced result = along([&](double) { return nowhere; }, 1);
    EXPECT_EQ(result.status, Status::not_finite);
    EXPECT_EQ(result.visited.size(), 1);
    EXPECT_EQ(result.x[0], 1);
  }
}

TEST(HardCases, ARunFromItsOwnResultConvergesAgain) {
  for (const double offset : {0.0, 3.0}) {
    const Traced first = traced_run(rosenbrock(1, offset), {-1.2, 1});
    const Traced second = traced_run(rosenbrock(1, offset), first.x);
    EXPECT_EQ(second.status, Status::converged);
    EXPECT_LT(second.evaluations, 40);
  }
}

TEST(HardCases, AWrongGradientIsNamedAsTheLikelyCause) {
  const Traced result = along([](double x) { return pair(x * x, -2 * x); }, 1);
  EXPECT_EQ(result.status, Status::stalled);
  EXPECT_TRUE(says(result, "check the gradient"));
  EXPECT_EQ(result.x[0], 1);
  const Traced shifted = along([](double x) { return pair(x * x, (2 * x) + 3); }, 1);
  EXPECT_EQ(shifted.status, Status::stalled);
  EXPECT_TRUE(says(shifted, "gradient"));
}

TEST(HardCases, ALimitOnEvaluationsReturnsTheBestPointWithItsOwnValue) {
  for (Index limit = 1; limit < 12; ++limit) {
    const Traced result = traced_run(rosenbrock(), {-1.2, 1}, {.max_evaluations = limit});
    EXPECT_EQ(result.status, Status::max_evaluations);
    EXPECT_EQ(result.visited.size(), limit);
    EXPECT_EQ(result.value, value_at(rosenbrock(), result.x));
    for (const Numbers& x : result.visited) EXPECT_LE(result.value, value_at(rosenbrock(), x));
  }
}

TEST(HardCases, SteppingAgainAfterTheEndMovesNothing) {
  Lbfgs<double> optimiser(rosenbrock_start(), {.fixed_step = 1});
  const MinimizeResult<double> result = optimiser.run(rosenbrock());
  ASSERT_EQ(result.status, Status::converged);
  for (int i = 0; i < 3; ++i) {
    EXPECT_TRUE(std::ranges::equal(optimiser.ask(), result.x));
    optimiser.tell(kNaN, Numbers{1, kNaN});
  }
  EXPECT_EQ(optimiser.run(rosenbrock()).x, result.x);
}

TEST(HardCases, AnExceptionReachesTheCallerAndTheRunGoesOn) {
  const Traced unbroken = traced_run(rosenbrock(), {-1.2, 1});
  Lbfgs<double> optimiser(rosenbrock_start());
  int calls = 0;
  const auto moody = [&](std::span<const double> x, std::span<double> gradient) {
    gradient[0] = kNaN;
    if (++calls % 4 == 0) throw Error("interrupted");
    return rosenbrock()(x, gradient);
  };
  while (!optimiser.done()) {
    const std::string error = error_of([&] { optimiser.run(moody); });
    EXPECT_EQ(error, optimiser.done() ? "" : "interrupted");
  }
  EXPECT_EQ(optimiser.result().x, unbroken.x);
  EXPECT_EQ(optimiser.result().evaluations, unbroken.evaluations);

  calls = 0;
  const auto product = [&](std::span<double> /*vector*/) {
    ++calls;
    if (calls == 1 || calls == 9) throw Error("interrupted");
  };
  Lbfgs<double> other(rosenbrock_start(),
                      {.preconditioner = samebits::Preconditioner::from_product(product)});
  for (int i = 0; i < 2; ++i) EXPECT_EQ(error_of([&] { other.run(rosenbrock()); }), "interrupted");
  EXPECT_NEAR(other.run(rosenbrock()).x[0], 1, 1e-8);
}

}  // namespace
}  // namespace samebits::detail

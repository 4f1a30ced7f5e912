// The options of the public optimiser.
#include <numeric>

#include "samebits/samebits.h"
#include "tests/support/functions.h"

namespace samebits::detail {
namespace {

// The sum of curvature * (x - centre)^2 / 2.
Callback<double> bowl(const Numbers& curvature, const Numbers& centre) {
  return [=](std::span<const double> x, std::span<double> gradient) {
    double value = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      gradient[i] = curvature[i] * (x[i] - centre[i]);
      value += gradient[i] * (x[i] - centre[i]) / 2;
    }
    return value;
  };
}

void expect_near(const Numbers& actual, const Numbers& expected, double tolerance) {
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i)
    ASSERT_NEAR(actual[i], expected[i], tolerance) << i;
}

TEST(Minimize, SolvesRosenbrockWithShortAndTiledVectorsInBothDTypes) {
  for (const Index size : {2, 38, 5000}) {
    const Numbers start = rosenbrock_start(size);
    const auto wide = minimize(rosenbrock(), start);
    EXPECT_EQ(wide.status, Status::converged);
    EXPECT_LT(wide.evaluations, 80);
    expect_near(wide.x, Numbers(size, 1), 1e-8);
    const auto narrow =
        minimize(rosenbrock<float>(), std::vector<float>(start.begin(), start.end()));
    EXPECT_EQ(narrow.status, Status::converged);
    expect_near({narrow.x.begin(), narrow.x.end()}, Numbers(size, 1), 1e-4);
  }
}

// Nocedal and Wright's two-loop recursion, algorithm 7.4, with a fixed step.
std::vector<Numbers> textbook_iterates(const Callback<double>& function, Numbers x,
                                       const Numbers& diagonal, double first_scale, int history) {
  const auto dot = [](const Numbers& a, const Numbers& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };
  const auto add = [](Numbers a, double factor, const Numbers& b) {
    for (std::size_t i = 0; i < a.size(); ++i) a[i] += factor * b[i];
    return a;
  };
  const auto scaled = [&](Numbers a, double factor) {
    for (std::size_t i = 0; i < a.size(); ++i) a[i] *= factor * diagonal[i];
    return a;
  };
  std::vector<Numbers> points;
  std::vector<Numbers> gradients;
  for (int k = 0; k < 12; ++k) {
    points.push_back(x);
    function(x, gradients.emplace_back(x.size()));
    const auto s = [&](int i) { return add(points[i + 1], -1, points[i]); };
    const auto y = [&](int i) { return add(gradients[i + 1], -1, gradients[i]); };
    Numbers q = gradients.back();
    Numbers alphas(k);
    for (int i = k - 1; i >= std::max(0, k - history); --i) {
      alphas[i] = dot(s(i), q) / dot(s(i), y(i));
      q = add(q, -alphas[i], y(i));
    }
    q = scaled(q,
               k == 0 ? first_scale : dot(s(k - 1), y(k - 1)) / dot(y(k - 1), scaled(y(k - 1), 1)));
    for (int i = std::max(0, k - history); i < k; ++i) {
      q = add(q, alphas[i] - (dot(y(i), q) / dot(s(i), y(i))), s(i));
    }
    x = add(x, -0.5, q);
  }
  return points;
}

TEST(Minimize, TheCompactFormTakesTheStepsOfTheTwoLoopRecursion) {
  Random random(1);
  const Callback<double> function = bowl(random.numbers(9, 1, 30), random.numbers(9));
  const Numbers start = random.numbers(9);
  Numbers gradient(9);
  function(start, gradient);
  for (const bool preconditioned : {false, true}) {
    const Numbers diagonal = preconditioned ? random.numbers(9, 1, 5) : Numbers(9, 1);
    double norm = 0;
    for (int i = 0; i < 9; ++i) norm += gradient[i] * diagonal[i] * gradient[i];
    MinimizeOptions options{.history = 3, .max_evaluations = 12, .fixed_step = 0.5};
    if (preconditioned) options.preconditioner = samebits::Preconditioner::diagonal(diagonal);
    for (const bool by_length : {false, true}) {
      options.first_length = by_length ? std::optional(0.25) : std::nullopt;
      options.first_improvement = by_length ? std::nullopt : std::optional(2.0);
      const auto expected = textbook_iterates(function, start, diagonal,
                                              by_length ? 0.25 / std::sqrt(norm) : 2 / norm, 3);
      const auto visited = traced_run(function, start, options).visited;
      for (int k = 0; k < 12; ++k) expect_near(visited.at(k), expected[k], 1e-12);
    }
  }
}

TEST(Minimize, AFixedStepReturnsTheBestPointThoughValuesRise) {
  for (Index limit = 2; limit < 20; ++limit) {
    const Traced result =
        traced_run(rosenbrock(), {-1.2, 1}, {.max_evaluations = limit, .fixed_step = 2.5});
    for (const Numbers& x : result.visited) EXPECT_LE(result.value, value_at(rosenbrock(), x));
    EXPECT_EQ(result.value, value_at(rosenbrock(), result.x));
  }
}

TEST(Minimize, MaximisingTheNegativeTakesTheSameSteps) {
  const Traced down = traced_run(rosenbrock(1, 2), {-1.2, 1}, {.l1 = {0.1}});
  const Traced up = traced_run(rosenbrock(-1, -2), {-1.2, 1}, {.maximize = true, .l1 = {0.1}});
  EXPECT_EQ(up.visited, down.visited);
  EXPECT_EQ(up.value, -down.value);
}

TEST(Minimize, AnExactPreconditionerNeedsFewEvaluations) {
  Numbers curvature(50);
  for (int i = 0; i < 50; ++i) curvature[i] = std::pow(1.5, i);
  const auto divide = [&](std::span<double> vector) {
    for (int i = 0; i < 50; ++i) vector[i] /= curvature[i];
  };
  const auto result = minimize(bowl(curvature, Numbers(50, 3)), Numbers(50),
                               {.preconditioner = samebits::Preconditioner::from_product(divide)});
  EXPECT_EQ(result.status, Status::converged);
  EXPECT_LT(result.evaluations, 15);
  expect_near(result.x, Numbers(50, 3), 1e-9);
}

TEST(Minimize, BoundsAndL1GiveTheClippedSoftThresholdExactly) {
  Random random(2);
  const Numbers curvature = random.numbers(40, 0.1, 10);
  const Numbers centre = random.numbers(40, -2, 2);
  MinimizeOptions options{.lower = random.numbers(40, -2, 0.3),
                          .upper = random.numbers(40, 0.3, 2),
                          .l1 = random.numbers(40, 0, 3)};
  options.upper[0] = options.lower[0];
  options.lower[1] = -kInfinity;
  const Traced result = traced_run(bowl(curvature, centre), random.numbers(40, -3, 3), options);
  EXPECT_EQ(result.status, Status::converged);
  double penalty = 0;
  for (int i = 0; i < 40; ++i) {
    const double shrunk = std::max(0.0, std::abs(centre[i]) - (options.l1[i] / curvature[i]));
    const double free = std::copysign(shrunk, centre[i]);
    const double expected = std::clamp(free, options.lower[i], options.upper[i]);
    EXPECT_NEAR(result.x[i], expected, shrunk == 0 || expected != free ? 0 : 1e-8) << i;
    for (const Numbers& x : result.visited)
      ASSERT_TRUE(x[i] >= options.lower[i] && x[i] <= options.upper[i]);
    penalty += options.l1[i] * std::abs(result.x[i]);
  }
  EXPECT_NEAR(result.value, value_at(bowl(curvature, centre), result.x) + penalty, 1e-12);
}

TEST(Minimize, BoundsThatAFloatCannotHoldAreRoundedInwards) {
  const auto result = minimize(rosenbrock<float>(), std::vector<float>{0, 0}, {.upper = {0.1}});
  EXPECT_LE(result.x[0], 0.1);
  EXPECT_EQ(result.x[0], std::nextafter(0.1F, 0.0F));
}

TEST(Minimize, ProgressHearsOfEachIterationAndCanStopTheRun) {
  Index expected = 0;
  const auto progress = [&](const Progress& at) {
    EXPECT_EQ(at.iteration, expected++);
    EXPECT_EQ(at.value, value_at(rosenbrock(), {at.x.begin(), at.x.end()}));
    return at.iteration != 5;
  };
  Lbfgs<double> optimiser(rosenbrock_start(), {.progress = progress});
  const auto stopped = optimiser.run(rosenbrock());
  EXPECT_EQ(stopped.status, Status::stopped);
  EXPECT_EQ(stopped.iterations, 5);
  EXPECT_EQ(optimiser.run(rosenbrock()).x, minimize(rosenbrock(), rosenbrock_start()).x);
}

TEST(Minimize, ACompiledGraphIsDifferentiated) {
  const Compiled function = compile([](const Tensor& x) {
    const Tensor a = slice(x, 0, 0, 1);
    return sum((100.0 * square(slice(x, 0, 1, 2) - square(a))) + square(1.0 - a));
  });
  const auto result = minimize(function, rosenbrock_start());
  EXPECT_EQ(result.status, Status::converged);
  expect_near(result.x, {1, 1}, 1e-8);
  EXPECT_NEAR(minimize(function, std::vector<float>{-1.2F, 1}).x[1], 1, 1e-4);
  EXPECT_EQ(function(Tensor(Numbers{2, 3}, {2})).values(), Numbers{101});
  EXPECT_EQ(error_of([] { minimize(compile([](const Tensor& x) { return x; }), Numbers(2)); }),
            "minimize: the function gives f64 (2,), but must give one f64 number");
}

TEST(Minimize, AStateRestoredAfterEveryEvaluationHasTheUnbrokenBits) {
  const Numbers diagonal = {1, 2, 3, 4};
  for (const MinimizeOptions& options : std::vector<MinimizeOptions>{
           {.history = 3},
           {.fixed_step = 1},
           {.upper = {0.5, 9, 9, 9}, .l1 = {0.3}},
           {.preconditioner = samebits::Preconditioner::diagonal(diagonal)}}) {
    const Numbers start = {-1.2, 1, 3, -0.01};
    const Traced unbroken = traced_run(rosenbrock(1, 1), start, options);
    std::string saved = Lbfgs<double>(start, options).save();
    Lbfgs<double> optimiser(Numbers(4), options);
    for (const Numbers& expected : unbroken.visited) {
      optimiser.restore(saved);
      ASSERT_FALSE(optimiser.done());
      ASSERT_TRUE(std::ranges::equal(optimiser.ask(), expected));
      Numbers gradient(4);
      optimiser.tell(rosenbrock(1, 1)(expected, gradient), gradient);
      saved = optimiser.save();
    }
    optimiser.restore(saved);
    EXPECT_EQ(optimiser.result().status, unbroken.status);
    EXPECT_EQ(optimiser.result().x, unbroken.x);
  }
}

TEST(Minimize, MisuseIsNamed) {
  const auto refusal = [](const MinimizeOptions& options, const Numbers& start = {0, 0}) {
    return error_of([&] { minimize(rosenbrock(), start, options); });
  };
  EXPECT_EQ(refusal({.history = 0}), "history is 0, but must be from 1 to 1000");
  EXPECT_EQ(refusal({.fixed_step = -1}), "fixed_step is -1, but must be positive and finite");
  EXPECT_EQ(refusal({.lower = {0, 0, 0}}), "lower has 3 numbers, but must have 1 or 2");
  EXPECT_EQ(refusal({.lower = {0, 2}, .upper = {1}}),
            "variable 1 has the bounds [2, 1], which hold no number");
  EXPECT_EQ(refusal({}, {0, kNaN}), "minimize: variable 1 starts at nan");
  EXPECT_EQ(refusal({.preconditioner = samebits::Preconditioner::diagonal({1})}),
            "the diagonal preconditioner is for 1 variables, but there are 2");
  Lbfgs<double> optimiser(Numbers(2));
  EXPECT_EQ(error_of([&] { optimiser.tell(0, Numbers(3)); }),
            "tell: the gradient has 3 elements, but the point has 2");
  EXPECT_EQ(error_of([&] { optimiser.restore(Lbfgs<double>(Numbers(2), {.history = 5}).save()); }),
            "restore: the run cannot go on from this: it was made with other settings: history was "
            "5, and is now 20");
  EXPECT_NE(error_of([&] { optimiser.restore(optimiser.save().substr(0, 900)); }), "");
}

TEST(CheckGradient, FindsTheWrongElementWhateverTheScales) {
  const Numbers x = {0, 1e-7, 2e5, -3};
  const Callback<double> right = bowl({1, 1e14, 1e-10, 3}, {1, 0, 0, -3});
  EXPECT_TRUE(check_gradient(right, x).agrees);
  EXPECT_TRUE(check_gradient(rosenbrock(1, 1e6), Numbers{1, 1}).agrees);
  EXPECT_TRUE(check_gradient(rosenbrock<float>(), std::vector<float>{-1.2F, 1}).agrees);
  for (int wrong = 0; wrong < 3; ++wrong) {
    const GradientCheck check = check_gradient(
        [&](std::span<const double> at, std::span<double> gradient) {
          const double value = right(at, gradient);
          gradient[wrong] *= 1.001;
          return value;
        },
        x);
    EXPECT_FALSE(check.agrees);
    EXPECT_EQ(check.index, wrong);
    EXPECT_NEAR(check.given / check.estimate, 1.001, 1e-7);
  }
}

}  // namespace
}  // namespace samebits::detail

// The self-scaled BFGS and Broyden updates.
#include <algorithm>
#include <numeric>

#include "tests/support/functions.h"

namespace samebits::detail {
namespace {

constexpr std::array kDenseUpdates = {Update::ssbfgs, Update::ssbroyden};

double inner(const Numbers& a, const Numbers& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

Numbers times(const std::vector<Numbers>& matrix, const Numbers& vector) {
  Numbers product(matrix.size());
  for (std::size_t i = 0; i < matrix.size(); ++i) product[i] = inner(matrix[i], vector);
  return product;
}

// The update as it is printed, with s'Bs = -step s'g.
void update_by_the_book(Update update, std::vector<Numbers>& inverse, const Numbers& s,
                        const Numbers& y, double sbs) {
  const auto n = std::ssize(s);
  const Numbers hy = times(inverse, y);
  const double ys = inner(y, s);
  const double yhy = inner(y, hy);
  const double b = sbs / ys;
  const double h = yhy / ys;
  const double a = (b * h) - 1;
  double tau = std::min(1.0, 1 / b);
  double phi = 1;
  if (update == Update::ssbroyden) {
    const double rho = std::min(1.0, h * (1 - std::sqrt(a / (1 + a))));
    const double theta = std::max((rho - 1) / a, std::min(1 / rho, (1 - b) / b));
    const double sigma = 1 + (theta * a);
    const double root = std::pow(std::abs(sigma), 1.0 / static_cast<double>(1 - n));
    tau = theta <= 0 ? std::min(tau * root, sigma) : tau * std::min(root, 1 / theta);
    phi = (1 - theta) / sigma;
  }
  const auto v = [&](Index i) { return (s[i] / ys) - (hy[i] / yhy); };
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; ++j) {
      inverse[i][j] = ((inverse[i][j] - (hy[i] * hy[j] / yhy) + (phi * yhy * v(i) * v(j))) / tau) +
                      (s[i] * s[j] / ys);
    }
  }
}

TEST(DenseUpdate, TakesTheStepsOfThePlainFormulas) {
  constexpr Index kSize = 11;
  constexpr double kStep = 0.5;
  const Callback<double> bowl = [](std::span<const double> x, std::span<double> gradient) {
    double value = 0;
    for (Index i = 0; i < kSize; ++i) {
      value += static_cast<double>(i + 1) * std::cosh(x[i]);
      gradient[i] = static_cast<double>(i + 1) * std::sinh(x[i]);
    }
    return value;
  };
  for (const Update update : kDenseUpdates) {
    const std::vector<Numbers> x =
        traced_run(bowl, Random(1).numbers(kSize, -2, 2),
                   {.max_iterations = 12, .fixed_step = kStep, .update = update})
            .visited;
    ASSERT_EQ(x.size(), 13);
    std::vector<Numbers> g(x.size(), Numbers(kSize));
    for (std::size_t k = 0; k < x.size(); ++k) bowl(x[k], g[k]);
    std::vector<Numbers> inverse(kSize, Numbers(kSize));
    for (std::size_t k = 1; k + 1 < x.size(); ++k) {
      Numbers s(kSize);
      Numbers y(kSize);
      std::ranges::transform(x[k], x[k - 1], s.begin(), std::minus());
      std::ranges::transform(g[k], g[k - 1], y.begin(), std::minus());
      const double first = inner(y, s) / inner(y, y);
      for (Index i = 0; k == 1 && i < kSize; ++i) inverse[i][i] = first;
      update_by_the_book(update, inverse, s, y,
                         k == 1 ? inner(s, s) / first : -kStep * inner(s, g[k - 1]));
      const Numbers way = times(inverse, g[k]);
      for (Index i = 0; i < kSize; ++i)
        EXPECT_NEAR(x[k + 1][i], x[k][i] - (kStep * way[i]), 1e-10) << k;
    }
  }
}

TEST(DenseUpdate, SolvesRosenbrockInBothDTypesAndWithinBounds) {
  for (const Update update : kDenseUpdates) {
    for (const Index size : {2, 600}) {
      const Numbers start = rosenbrock_start(size);
      const auto wide = minimize(rosenbrock(), start, {.update = update});
      const auto narrow = minimize(
          rosenbrock<float>(), std::vector<float>(start.begin(), start.end()), {.update = update});
      const auto bounded = minimize(rosenbrock(), start, {.upper = {0.5}, .update = update});
      for (const Status status : {wide.status, narrow.status, bounded.status})
        EXPECT_EQ(status, Status::converged) << to_string(update) << size;
      EXPECT_NEAR(wide.x.back(), 1, 1e-7);
      EXPECT_NEAR(narrow.x.back(), 1, 1e-3);
      EXPECT_NEAR(bounded.x.back(), 0.25, 1e-7);
    }
  }
}

TEST(DenseUpdate, APowerOfTwoChangesNoIterateAndARestoredRunGoesOnUnbroken) {
  for (const Update update : kDenseUpdates) {
    const MinimizeOptions options{.update = update};
    const Traced whole = traced_run(rosenbrock(), rosenbrock_start(4), options);
    EXPECT_EQ(traced_run(rosenbrock(0x1p-40), rosenbrock_start(4), options).visited, whole.visited);
    std::string saved = Lbfgs<double>(rosenbrock_start(4), options).save();
    for (const Numbers& expected : whole.visited) {
      Lbfgs<double> optimiser(Numbers(4), options);
      optimiser.restore(saved);
      const Numbers x(optimiser.ask().begin(), optimiser.ask().end());
      ASSERT_EQ(x, expected);
      Numbers gradient(4);
      optimiser.tell(rosenbrock()(x, gradient), gradient);
      saved = optimiser.save();
    }
    EXPECT_NE(error_of([&] { Lbfgs<double>(Numbers(4)).restore(saved); }).find("update"),
              std::string::npos);
  }
}

TEST(DenseUpdate, LongTiledVectorsTakeTheStepsOfShortOnes) {
  // Copies of one problem, from a first step of the same length for each.
  const auto after_steps = [](Index size) {
    const double length = 0.1 * std::sqrt(static_cast<double>(size));
    return minimize(rosenbrock(), rosenbrock_start(size),
                    {.max_iterations = 5, .first_length = length, .update = Update::ssbfgs})
        .x.back();
  };
  EXPECT_NEAR(after_steps(2100), after_steps(2), 1e-9);
}

TEST(DenseUpdate, RefusesAMatrixThatWouldNotFit) {
  EXPECT_TRUE(error_of([] {
                return Lbfgs<double>(Numbers(20'001), {.update = Update::ssbfgs});
              }).starts_with("the update ssbfgs takes at most 20000 variables"));
}

}  // namespace
}  // namespace samebits::detail

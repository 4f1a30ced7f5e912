#include "math/random.h"

#include <algorithm>
#include <numbers>

#include "tests/support/support.h"

namespace samebits::detail {
namespace {

// Kolmogorov and Smirnov's statistic, times the root of the count. It passes 1.95 once in 1,000.
double misfit(Numbers sample, double (*distribution)(double)) {
  std::ranges::sort(sample);
  const auto count = static_cast<double>(sample.size());
  double worst = 0;
  for (double rank = 0.5; const double value : sample)
    worst = std::max(worst, std::abs(distribution(value) - (rank++ / count)));
  return worst * std::sqrt(count);
}

TEST(Random, DrawsHaveTheirDistributions) {
  for (const DType dtype : kDTypes) {
    const Numbers flat = uniform({1}, {20'000}, dtype).values();
    EXPECT_LT(misfit(flat, [](double x) { return x; }), 1.95);
    EXPECT_LT(std::ranges::max(flat), 1);
    const Numbers bell = normal({1, 2}, {100, 200}, dtype).values();
    EXPECT_LT(misfit(bell, [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }), 1.95);
    const Numbers shares =
        mean(bernoulli({3}, constant({0, 0.3, 1}, {3}, dtype), {20'000, 3}, dtype), 0).values();
    EXPECT_EQ(shares[0], 0);
    EXPECT_NEAR(shares[1], 0.3, 4 * std::sqrt(0.21 / 20'000));
    EXPECT_EQ(shares[2], 1);
  }
}

TEST(Random, AnElementDependsOnItsKeyAndPositionAlone) {
  EXPECT_EQ(uniform({7, 9}, {2, 3}).values()[4], random_uniform(7, 9, 4));
  const double radius = std::sqrt(-2 * std::log(1 - random_uniform(7, 9, 8)));
  EXPECT_NEAR(normal({7, 9}, {500}).values()[4],
              radius * std::cos(2 * std::numbers::pi * random_uniform(7, 9, 9)), 1e-15);
}

TEST(Random, ChoiceDrawsWholeRowsEvenly) {
  const Tensor x = expand_dims(arange(50), 1) * constant({1, -1}, {2});
  EXPECT_EQ(max(abs(sum(choice({1}, x, 70), 1))).values()[0], 0);
  const Tensor counts = sum(one_hot(choice({2}, arange(5), 20'000), 5), 0);
  EXPECT_LT(sum(square(counts - 4000) / 4000).values()[0], 18.5);  // Chi squared, at 0.001.
  Numbers shuffled = choice({3}, arange(50), 50, false).values();
  EXPECT_FALSE(std::ranges::is_sorted(shuffled));
  std::ranges::sort(shuffled);
  EXPECT_EQ(shuffled, arange(50).values());
  EXPECT_EQ(error_of([&] { return choice({}, x, 51, false); }),
            "choice of f64 (50, 2): it cannot give 51 rows");
}

}  // namespace
}  // namespace samebits::detail

// The special functions skip the paths that no lane of a vector needs, which may change no bit.
#include "graph/primitives.h"
#include "tests/conformance/conformance.h"

namespace samebits::detail {
namespace {

// Runs of numbers that take one path, of such lengths that some vectors hold one run and some more.
Tensor runs_of(Random& random, DType dtype, const std::vector<std::pair<double, double>>& ranges,
               Index count) {
  Numbers values;
  while (std::ssize(values) < count) {
    const auto& [low, high] = ranges[random.below(std::ssize(ranges))];
    const Numbers run = random.numbers(1 + random.below(40), low, high);
    values.insert(values.end(), run.begin(), run.end());
  }
  values.resize(count);
  return vector_of(values, dtype);
}

TEST(Conformance, SpecialFunctionsOnEveryMixOfPaths) {
  constexpr Index kCount = 1500;
  Random random(23);
  for (const DType dtype : kDTypes) {
    const Tensor x = runs_of(
        random, dtype, {{-0.8, 0.8}, {0, 2}, {0.9995, 1}, {2, 30}, {-30, 0}, {0, 1e-39}, {0, 1e30}},
        kCount);
    const Tensor order = round(runs_of(random, dtype, {{0, 0}, {1, 1}, {0, 4}, {2, 60}}, kCount));
    const Tensor exponent = runs_of(random, dtype, {{1, 3}, {3, 3}, {0, 90}}, kCount);
    expect_conformance({rsqrt(x), cbrt(x), erf(x), erfc(x), erfinv(x), lgamma(x), digamma(x),
                        Tensor(Op::polygamma, {order, x}), Tensor(Op::zeta, {exponent, x}),
                        Tensor(Op::remainder, {x, flip(x, 0)})});
  }
}

}  // namespace
}  // namespace samebits::detail

// The optimiser takes the same steps on every back end, whichever kernels its vectors' length
// picks.
#include "tests/conformance/conformance.h"
#include "tests/support/functions.h"

namespace samebits::detail {
namespace {

template <class T>
Numbers end_of_run(Index size, const MinimizeOptions& options) {
  const Numbers start = Random(size).numbers(size);
  const auto x = minimize(rosenbrock<T>(), std::vector<T>(start.begin(), start.end()), options).x;
  return {x.begin(), x.end()};
}

TEST(Minimize, HasTheSameBitsEverywhere) {
  for (const Index size : {2, 38, 100, 300, 600, 33'000}) {
    const MinimizeOptions plain{.history = 3, .max_iterations = size > 1000 ? 4 : 12};
    MinimizeOptions bounded = plain;
    bounded.upper = {0.5};
    bounded.l1 = {0.2};
    std::optional<Numbers> expected;
    for (const Backend* backend : backends_under_test()) {
      const UsingContext scope({backend, expected ? 3 : 1});
      Numbers ends = end_of_run<double>(size, plain);
      const Numbers narrow = end_of_run<float>(size, size > 1000 ? plain : bounded);
      ends.insert(ends.end(), narrow.begin(), narrow.end());
      if (size <= 300) {
        const Numbers dense =
            end_of_run<double>(size, {.max_iterations = 6, .update = Update::ssbroyden});
        ends.insert(ends.end(), dense.begin(), dense.end());
      }
      EXPECT_TRUE(same_bits(ends, expected ? *expected : expected.emplace(ends)))
          << backend->isa() << ", " << size;
    }
  }
}

}  // namespace
}  // namespace samebits::detail

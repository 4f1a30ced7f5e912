#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/float_mode.h"
#include "core/thread_pool.h"
#include "runtime/context.h"
#include "samebits/ops.h"

namespace samebits {

using namespace detail;

namespace {

// Fewer bytes of each array are done before another thread has heard of them.
constexpr std::size_t kSpanBytesPerThread = std::size_t{64} << 10;

constexpr Index kMostSubtrees = 256;

// Each task is a run of aligned subtrees, so that a core finds its share in its cache next time.
template <class T>
T dot_on_threads(const T* x, const T* y, Index count, int threads) {
  const SpanDot<T> kernel = context().backend->span_dot<T>();
  const Index wanted = std::min(kMostSubtrees, Index{16} * threads);
  const auto length =
      static_cast<Index>(std::bit_ceil(std::uint64_t(ceil_div(count, wanted * kLeaf)))) * kLeaf;
  const Index subtrees = ceil_div(count, length);
  std::array<T, kMostSubtrees> totals;
  parallel_for(threads, threads, [&](Index task, int /*worker*/) {
    const auto start = [&](Index number) {
      return number == threads ? subtrees : ((count * number / threads) + (length / 2)) / length;
    };
    for (Index i = start(task); i < start(task + 1); ++i) {
      totals[i] =
          kernel(x + (i * length), y + (i * length), std::min(length, count - (i * length)));
    }
  });
  walk_tree(
      subtrees, [&](Index i, int slot) { totals[slot] = totals[i]; },
      [&](int slot) { totals[slot] += totals[slot + 1]; });
  return totals[0];
}

template <class T>
[[gnu::noinline]] T any_dot(std::span<const T> x, std::span<const T> y) {
  if (x.empty() || y.empty()) return 0;
  if (x.size() != y.size()) {
    fail("dot of {0} ({1},) and {0} ({2},): the shapes differ", sizeof(T) == 8 ? "f64" : "f32",
         x.size(), y.size());
  }
  const DefaultFloatMode mode;
  const auto threads =
      std::clamp<Index>(Index(x.size_bytes() / kSpanBytesPerThread), 1, context().threads);
  // Being volatile, it is complete before the float mode ends.
  const volatile T total =
      dot_on_threads(x.data(), y.data(), std::ssize(x), static_cast<int>(threads));
  return std::isnan(total) ? std::numeric_limits<T>::quiet_NaN() : total;
}

template <class T>
T dot_of_spans(std::span<const T> x, std::span<const T> y) {
  if (x.size() == y.size() && !x.empty() && x.size_bytes() < 2 * kSpanBytesPerThread) {
    const T total = context().backend->span_dot<T>()(x.data(), y.data(), std::ssize(x));
    if (!std::isnan(total)) return total;
  }
  return any_dot(x, y);
}

}  // namespace

double dot(std::span<const double> x, std::span<const double> y) { return dot_of_spans(x, y); }
float dot(std::span<const float> x, std::span<const float> y) { return dot_of_spans(x, y); }

}  // namespace samebits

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
constexpr Index kSpanBytesPerThread = Index{64} << 10;

constexpr Index kMostSubtrees = 256;

// Each task is a run of aligned subtrees, so that a core finds its share in its cache next time.
template <class T>
T dot_on_threads(SpanDot kernel, const T* x, const T* y, Index count, int threads) {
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
      totals[i] = static_cast<T>(
          kernel(x + (i * length), y + (i * length), std::min(length, count - (i * length))));
    }
  });
  walk_tree(
      subtrees, [&](Index i, int slot) { totals[slot] = totals[i]; },
      [&](int slot) { totals[slot] += totals[slot + 1]; });
  return totals[0];
}

template <class T>
T dot_of_spans(std::span<const T> x, std::span<const T> y, DType dtype) {
  if (x.empty() || y.empty()) return 0;
  if (x.size() != y.size())
    fail("dot of {0} ({1},) and {0} ({2},): the shapes differ", to_string(dtype), x.size(),
         y.size());
  const DefaultFloatMode mode;
  const Context& scope = context();
  const SpanDot kernel = scope.backend->span_dot(dtype);
  const auto threads =
      static_cast<int>(std::min<Index>(scope.threads, Index(x.size_bytes()) / kSpanBytesPerThread));
  const T total = threads > 1 ? dot_on_threads(kernel, x.data(), y.data(), std::ssize(x), threads)
                              : static_cast<T>(kernel(x.data(), y.data(), std::ssize(x)));
  return std::isnan(total) ? std::numeric_limits<T>::quiet_NaN() : total;
}

}  // namespace

double dot(std::span<const double> x, std::span<const double> y) {
  return dot_of_spans(x, y, DType::f64);
}
float dot(std::span<const float> x, std::span<const float> y) {
  return dot_of_spans(x, y, DType::f32);
}

}  // namespace samebits

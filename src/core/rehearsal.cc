#include "core/rehearsal.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/stopwatch.h"

namespace samebits::detail {

Rehearsal::Rehearsal() : outer_(std::exchange(current_rehearsal, this)) {}

Rehearsal::~Rehearsal() { current_rehearsal = outer_; }

bool Rehearsal::try_run(int threads, Index tasks, TaskFunction function, const void* context) {
  if (std::exchange(taken_, true)) return false;
  std::vector<double> busy(threads);
  for (Index task = 0; task < tasks; ++task) {
    const auto worker = std::ranges::min_element(busy);
    const Stopwatch watch;
    function(context, task, static_cast<int>(worker - busy.begin()));
    const double seconds = watch.seconds();
    *worker += seconds;
    shared_seconds_ += seconds;
  }
  ++barriers_;
  longest_seconds_ += std::ranges::max(busy);
  taken_ = false;
  return true;
}

}  // namespace samebits::detail

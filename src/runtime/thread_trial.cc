#include "runtime/thread_trial.h"

#include <algorithm>
#include <utility>

namespace samebits::detail {

void ThreadTrial::note(double seconds) {
  constexpr int kRuns = 6;                // The first of them move the data between the caches.
  constexpr double kLongestAlone = 2e-3;  // Longer work pays for any barrier.
  constexpr double kPatience = 100;       // Trials of one thread then cost about 1% of the time.
  least_ = std::min(least_, seconds);
  since_change_ += seconds;
  if (++runs_ < kRuns) return;
  runs_ = 0;
  const double own = latest_[alone_ ? 1 : 0] = std::exchange(least_, kUnknown);
  const double other = latest_[alone_ ? 0 : 1];
  if (!alone_ && own * threads_ > kLongestAlone) return;
  // One slow spell must not keep the threads out for long.
  const double excess = alone_ || other == kUnknown ? 0 : other - own;
  if (other < 0.9 * own || since_change_ > kPatience * kRuns * std::max(excess, own / 4)) {
    alone_ = !alone_;
    since_change_ = 0;
  }
}

}  // namespace samebits::detail

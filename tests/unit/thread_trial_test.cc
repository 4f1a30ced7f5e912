#include "runtime/thread_trial.h"

#include <gtest/gtest.h>

namespace samebits::detail {
namespace {

// The share of the runs that are alone, for made-up times.
double share_alone(ThreadTrial& trial, double with_threads, double alone) {
  constexpr int kCount = 10'000;
  int count = 0;
  for (int run = 0; run < kCount; ++run) {
    const bool is_alone = trial.is_alone(2);
    count += is_alone ? 1 : 0;
    trial.note(is_alone ? alone : with_threads);
  }
  return static_cast<double>(count) / kCount;
}

TEST(ThreadTrial, FollowsWhicheverIsQuickerAsThatChanges) {
  ThreadTrial trial;
  EXPECT_LT(share_alone(trial, 10e-6, 18e-6), 0.02);
  EXPECT_GT(share_alone(trial, 40e-6, 18e-6), 0.95);
  EXPECT_LT(share_alone(trial, 10e-6, 18e-6), 0.04);
}

TEST(ThreadTrial, TheFirstRunsAllHaveTheThreads) {
  ThreadTrial trial;
  for (int run = 0; run < 100; ++run, trial.note(10e-6)) ASSERT_FALSE(trial.is_alone(2));
}

TEST(ThreadTrial, LongWorkIsNeverTriedAlone) {
  ThreadTrial trial;
  EXPECT_EQ(share_alone(trial, 5e-3, 9e-3), 0);
}

}  // namespace
}  // namespace samebits::detail

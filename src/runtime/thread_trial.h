// What a barrier costs depends on where the system has put the threads: between cores that share
// no cache it is several times as much. So a short program tries one thread too. No bit depends on
// it.
#pragma once

#include <array>
#include <limits>

namespace samebits::detail {

class ThreadTrial {
 public:
  /// Whether the next run should keep to one of these threads.
  [[nodiscard]] bool is_alone(int threads) {
    if (threads != threads_) *this = ThreadTrial();
    threads_ = threads;
    return alone_;
  }

  /// Takes the time of that run.
  void note(double seconds);

 private:
  static constexpr double kUnknown = std::numeric_limits<double>::infinity();

  int threads_ = 0;
  bool alone_ = false;
  int runs_ = 0;
  double least_ = kUnknown;                              // Of those runs.
  std::array<double, 2> latest_ = {kUnknown, kUnknown};  // With the threads, and alone.
  double since_change_ = 0;
};

}  // namespace samebits::detail

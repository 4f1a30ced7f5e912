// What optimiser.cc shares with the peers, which are compiled for this processor.
#pragma once

#include <chrono>
#include <vector>

inline constexpr int kHistory = 10;

/// A quadratic so badly conditioned that no run ends early. It keeps the time between its own
/// calls, which is the optimiser's, from when the history is full.
class TimedQuadratic {
 public:
  explicit TimedQuadratic(int size);

  [[nodiscard]] std::vector<double> start() const;
  double operator()(const double* x, double* gradient);

  /// The optimiser's seconds per iteration, for a run of that many.
  [[nodiscard]] double seconds_per(long iterations) const;

 private:
  using Clock = std::chrono::steady_clock;

  std::vector<double> curvatures_;
  long calls_ = 0;
  Clock::time_point returned_;
  Clock::duration between_{};
};

// Each returns the iterations that it made.
long run_lbfgspp(TimedQuadratic& function, int iterations);
long run_liblbfgs(TimedQuadratic& function, int iterations);
long run_ceres(TimedQuadratic& function, int iterations);

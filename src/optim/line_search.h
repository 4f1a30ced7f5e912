#pragma once

#include <cstdint>

#include "optim/snapshot.h"

namespace samebits::detail {

/// A value and a slope, some step along a line.
struct Sample {
  double step, value, slope;
};

/// Finds a step that meets the strong Wolfe conditions, by bracketing and safeguarded cubic
/// interpolation (Nocedal and Wright, algorithms 3.5 and 3.6). It only proposes steps and is told
/// the results. Every threshold is relative.
class WolfeSearch {
 public:
  enum class Verdict : std::uint8_t {
    go_on,
    accept,
    fail,
    unbounded,  ///< It failed because the function never stopped falling.
    uphill,     ///< It failed, with values that rose where the slopes fell.
    noisy,      ///< The values are rougher than it was told: search again, with `noise()`.
  };

  struct Line {
    double value, slope;  ///< At its start. The slope is negative.
    /// Values this close count as equal, and then the slope alone decides: Hager and Zhang's
    /// approximate Wolfe conditions.
    double noise = 0;
    double most_noise = 0;  ///< A larger jump is the function's own, whatever the slopes say.
    double first_bend = kInfinity;  ///< From here on the path has corners, where slopes jump.
  };

  static constexpr double kDecrease = 1e-4;  ///< c1.
  static constexpr double kCurvature = 0.9;  ///< c2.

  WolfeSearch() = default;
  WolfeSearch(const Line& line, double first_step);

  /// The step to evaluate next.
  [[nodiscard]] double step() const { return step_; }

  /// A value or slope that is not finite means a step too far. `promised` is the change that the
  /// starting gradient predicts: on a straight line, the step times its slope.
  Verdict tell(double value, double slope, double promised);

  /// Whether the accepted step is only the best that was found, and fails the conditions.
  [[nodiscard]] bool gave_up() const { return settling_; }

  [[nodiscard]] double noise() const { return line_.noise; }

  /// The farthest that any trial's slope has put the minimum, or 0 if none has shown one.
  [[nodiscard]] double reach() const { return reach_; }

  void transfer(Snapshot& snapshot);

 private:
  [[nodiscard]] bool is_noise(const Sample& trial) const;
  [[nodiscard]] bool is_acceptable(const Sample& trial) const;
  [[nodiscard]] Verdict give_up(const Sample& trial);
  [[nodiscard]] double extrapolate(const Sample& previous) const;
  [[nodiscard]] double foot_of_wall() const;
  [[nodiscard]] double interpolate();
  [[nodiscard]] double estimate(const Sample& a, const Sample& b) const;

  Line line_{};
  Sample low_{};   // The best so far. Its slope points into the bracket.
  Sample high_{};  // The other end of the bracket.
  bool bracketed_ = false;
  double step_ = 0, reach_ = 0;
  double width_ = kInfinity, width_before_ = kInfinity;
  int trials_ = 0;
  int level_trials_ = 0, uphill_trials_ = 0;
  bool settling_ = false;  // The search has given up, and goes back to the best step it saw.
};

}  // namespace samebits::detail

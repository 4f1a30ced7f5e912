#pragma once

#include <cstdint>
#include <optional>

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
  enum class Verdict : std::uint8_t { go_on, accept, fail };

  static constexpr double kDecrease = 1e-4;  ///< c1.
  static constexpr double kCurvature = 0.9;  ///< c2.

  WolfeSearch() = default;

  /// `slope` is negative. Values within `noise` of each other count as equal, and then the slope
  /// alone decides: Hager and Zhang's approximate Wolfe conditions.
  WolfeSearch(double value, double slope, double first_step, double noise);

  /// The step to evaluate next.
  [[nodiscard]] double step() const { return step_; }

  /// A value or slope that is not finite means a step too far.
  Verdict tell(double value, double slope);

 private:
  [[nodiscard]] double extrapolate(const Sample& previous) const;
  [[nodiscard]] double interpolate(const Sample& high);
  [[nodiscard]] double estimate(const Sample& a, const Sample& b) const;

  Sample start_{};
  Sample low_{};                // The best so far. Its slope points into the bracket.
  std::optional<Sample> high_;  // The other end of the bracket.
  double step_ = 0, noise_ = 0;
  double width_ = 0, width_before_ = 0;
  int trials_ = 0;
  bool settling_ = false;  // The search has given up, and goes back to the best step it saw.
};

}  // namespace samebits::detail

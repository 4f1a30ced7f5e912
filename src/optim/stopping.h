#pragma once

#include "core/dtype.h"

namespace samebits::detail {

/// What the optimiser's model of the function expects of the next step.
struct Outlook {
  double value;
  double decrease;
  double step, size;  ///< The largest element of the step and of the point, both rescaled.
  bool informed;      ///< False while the model knows nothing of the curvature.
};

/// Values closer than this may differ by rounding alone.
double rounding_noise(double value, DType dtype);

/// Decides on convergence. It never compares with the starting point, which may be arbitrarily bad.
class StoppingRule {
 public:
  StoppingRule(double tolerance, DType dtype) : tolerance_(tolerance), dtype_(dtype) {}

  /// Called once per iteration. True if both the step and the predicted decrease are small, or if
  /// rounding has stopped progress at a point where one of them is.
  bool converged(const Outlook& outlook, Index iteration);

  /// Whether a point from which no progress can be made is a solution.
  [[nodiscard]] bool is_solution(const Outlook& outlook) const;

 private:
  double tolerance_;
  DType dtype_;
  double least_decrease_ = kInfinity;
  Index last_progress_ = 0;
};

}  // namespace samebits::detail

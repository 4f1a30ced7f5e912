#include "optim/stopping.h"

#include <algorithm>
#include <cmath>

namespace samebits::detail {

// A sum of many terms is good to a few ulps, and cancellation inside the terms costs more. f32 has
// few digits to spare.
double rounding_noise(double value, DType dtype) {
  return (dtype == DType::f64 ? 1024 : 8) * epsilon(dtype) * std::abs(value);
}

bool StoppingRule::converged(const Outlook& outlook, Index iteration) {
  if (!outlook.informed) return false;
  const double relative = std::max(tolerance_ * tolerance_, epsilon(dtype_));
  if (outlook.step <= tolerance_ * outlook.size &&
      outlook.decrease <= relative * std::abs(outlook.value)) {
    return true;
  }
  // Slopes go on guiding the search after values have stopped changing, so progress is judged by
  // the predicted decrease. A slow run is given longer to show some.
  if (outlook.decrease < least_decrease_ || !is_solution(outlook)) {
    least_decrease_ = outlook.decrease;
    last_progress_ = iteration;
  }
  return iteration - last_progress_ >= std::max<Index>(5, iteration / 10);
}

bool StoppingRule::is_solution(const Outlook& outlook) const {
  return outlook.informed && (outlook.step <= tolerance_ * outlook.size ||
                              outlook.decrease <= epsilon(dtype_) * std::abs(outlook.value));
}

}  // namespace samebits::detail

#include <algorithm>
#include <cmath>

#include "core/dtype.h"
#include "core/error.h"
#include "samebits/minimize.h"

namespace samebits {

using detail::kInfinity;

namespace {

struct Estimate {
  double slope = detail::kNaN, error = kInfinity;
};

template <class T>
class Differences {
 public:
  Differences(const Callback<T>& function, std::span<const T> x)
      : function_(function), x_(x.begin(), x.end()), unused_(x.size()) {}

  // No one step suits every variable. Of several, it takes the one whose error is least: that of
  // truncation shows when the step is doubled, and that of rounding follows from the values.
  Estimate along(std::size_t i) {
    const double own = std::abs(x_[i]);
    const double root = sizeof(T) == 8 ? 0x1p-17 : 0x1p-8;  // Near the cube root of epsilon.
    Estimate best;
    for (const double size : {own, own / 128, own * 16, std::max(own * 128, 1.0), own / 4096}) {
      const Estimate near = central(i, root * size);
      const Estimate far = central(i, 2 * root * size);
      const double error = std::abs(near.slope - far.slope) + near.error;
      if (error < best.error) best = {near.slope, error};
    }
    return best;
  }

 private:
  Estimate central(std::size_t i, double step) {
    const T middle = x_[i];
    const T high = x_[i] = static_cast<T>(middle + step);
    if (high == middle) return {};
    const double above = function_(x_, unused_);
    const T low = x_[i] = static_cast<T>(middle - step);
    const double below = function_(x_, unused_);
    x_[i] = middle;
    const double width = static_cast<double>(high) - low;
    const double noise = std::numeric_limits<T>::epsilon() * (std::abs(above) + std::abs(below));
    return {(above - below) / width, noise / width};
  }

  const Callback<T>& function_;
  std::vector<T> x_, unused_;
};

template <class T>
GradientCheck check(const Callback<T>& function, std::span<const T> x) {
  if (!function || x.empty()) detail::fail("check_gradient: it needs a function and a point");
  // An element that the function does not write then shows.
  std::vector<T> gradient(x.size(), std::numeric_limits<T>::quiet_NaN());
  function(x, gradient);
  Differences<T> differences(function, x);
  GradientCheck worst;
  double worst_ratio = -1;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const auto [slope, error] = differences.along(i);
    const double allowed = (10 * error) + ((sizeof(T) == 8 ? 1e-6 : 1e-3) * std::abs(slope));
    double ratio = gradient[i] == slope ? 0 : std::abs(gradient[i] - slope) / allowed;
    if (std::isnan(ratio)) ratio = kInfinity;
    if (ratio > worst_ratio) worst = {ratio <= 1, std::int64_t(i), gradient[i], slope};
    worst_ratio = std::max(worst_ratio, ratio);
  }
  worst.message =
      worst.agrees
          ? "the gradient agrees with central differences"
          : fmt::format("element {} of the gradient is {}, but central differences give {}",
                        worst.index, worst.given, worst.estimate);
  return worst;
}

}  // namespace

GradientCheck check_gradient(const Callback<double>& function, std::span<const double> x) {
  return check(function, x);
}

GradientCheck check_gradient(const Callback<float>& function, std::span<const float> x) {
  return check(function, x);
}

}  // namespace samebits

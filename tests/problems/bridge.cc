// Lets the Python tests call `minimize`, through ctypes.
#include <algorithm>

#include "samebits/minimize.h"

/// Takes the start in `x` and leaves the result there. `lower` and `upper` are both given or both
/// null. Returns the status.
extern "C" int minimize_with_defaults(double (*function)(const double* x, double* gradient),
                                      double* x, int size, const double* lower,
                                      const double* upper) {
  samebits::MinimizeOptions options;
  if (lower != nullptr) {
    options.lower.assign(lower, lower + size);
    options.upper.assign(upper, upper + size);
  }
  const auto result = samebits::minimize(
      [&](std::span<const double> at, std::span<double> gradient) {
        return function(at.data(), gradient.data());
      },
      std::span<const double>(x, size), options);
  std::ranges::copy(result.x, x);
  return static_cast<int>(result.status);
}

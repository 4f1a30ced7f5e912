// Functions for the optimiser's tests.
#pragma once

#include "samebits/minimize.h"
#include "tests/support/support.h"

namespace samebits::detail {

template <class T = double>
Callback<T> rosenbrock(double factor = 1, double offset = 0) {
  return [=](std::span<const T> x, std::span<T> gradient) {
    double value = 0;
    for (std::size_t i = 0; i < x.size(); i += 2) {
      const double a = x[i];
      const double valley = x[i + 1] - (a * a);
      value += factor * ((100 * valley * valley) + ((1 - a) * (1 - a)));
      gradient[i] = static_cast<T>(factor * ((-400 * a * valley) - (2 * (1 - a))));
      gradient[i + 1] = static_cast<T>(factor * 200 * valley);
    }
    return value + offset;
  };
}

inline Numbers rosenbrock_start(Index size = 2) {
  Numbers start(size, 1);
  for (Index i = 0; i < size; i += 2) start[i] = -1.2;
  return start;
}

/// A result, with every point that was evaluated.
struct Traced : MinimizeResult<double> {
  std::vector<Numbers> visited;
};

inline Traced traced_run(const Callback<double>& function, const Numbers& start,
                         const MinimizeOptions& options = {}) {
  std::vector<Numbers> visited;
  const auto recorded = [&](std::span<const double> x, std::span<double> gradient) {
    visited.emplace_back(x.begin(), x.end());
    return function(x, gradient);
  };
  return {minimize(recorded, start, options), visited};
}

inline double value_at(const Callback<double>& function, const Numbers& x) {
  Numbers gradient(x.size());
  return function(x, gradient);
}

}  // namespace samebits::detail

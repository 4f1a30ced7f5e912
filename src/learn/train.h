#pragma once

#include <functional>

#include "learn/dataset.h"
#include "learn/model_state.h"

namespace samebits::detail {

/// The limit on iterations where the user sets none.
inline constexpr Index kDefaultIterations = 20'000;

struct Progress {
  Index iteration, evaluations;
  double loss;
};

/// Throws for an option that no data could make right.
void check_options(const FitOptions& options);

/// Fits a linear model. The dataset's features are overwritten. `report` hears of the starting
/// point and of each iteration.
ModelState train(Dataset data, const FitOptions& options,
                 const std::function<void(const Progress&)>& report = {});

}  // namespace samebits::detail

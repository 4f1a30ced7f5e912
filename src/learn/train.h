#pragma once

#include "learn/dataset.h"
#include "learn/model_state.h"
#include "learn/profile.h"

namespace samebits::detail {

/// Takes `checked_options`. The dataset's features are overwritten. `profile`, if there is one, is
/// set to that of the training rows.
ModelState train(Dataset data, const FitOptions& options, Profile* profile = nullptr);

/// A linear model of zeros, which takes the rows that a trained one would.
ModelState untrained_model(const Dataset& data, const FitOptions& options);

}  // namespace samebits::detail

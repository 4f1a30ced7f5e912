#pragma once

#include "learn/dataset.h"
#include "learn/model_state.h"

namespace samebits::detail {

/// Takes `checked_options`. The dataset's features are overwritten.
ModelState train(Dataset data, const FitOptions& options);

}  // namespace samebits::detail

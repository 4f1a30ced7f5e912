#pragma once

#include "learn/dataset.h"
#include "learn/model_state.h"
#include "learn/profile.h"

namespace samebits::detail {

/// Takes `checked_options`. The dataset's features are overwritten. `profile`, if there is one, is
/// set to that of the training rows.
ModelState train(Dataset data, const FitOptions& options, Profile* profile = nullptr);

/// A linear model's loss beside that of a new fit to the same data, both computed in f64.
struct Rematch {
  double loss, new_loss;
  double rounding;  ///< What the two may differ by where the least loss is 0.
  ModelState new_model;
};

/// As `train`, but whatever `options` say of the start, the path and the limits is set aside.
Rematch train_against(const ModelState& model, Dataset data, FitOptions options);

/// A linear model of zeros, which takes the rows that a trained one would.
ModelState untrained_model(const Dataset& data, const FitOptions& options);

}  // namespace samebits::detail

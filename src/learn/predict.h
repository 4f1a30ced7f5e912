#pragma once

#include <vector>

#include "learn/model_state.h"

namespace samebits::detail {

struct Predictions {
  Index width;
  std::vector<double> values;  ///< Row-major.
};

/// Takes the columns of a table by name, and uses its numbers up. Logs the cells that it fills in
/// or does not know. Each row's result depends on that row and the model alone.
Predictions predict_table(const ModelState& model, Table& table, Output output);

/// The same for a table whose columns are the model's features. `offsets` has what is added to each
/// row's margin, or is empty.
Predictions predict_features(const ModelState& model, Table& table, std::span<const double> offsets,
                             Output output);

}  // namespace samebits::detail

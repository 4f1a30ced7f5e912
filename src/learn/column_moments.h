#pragma once

#include "learn/dataset.h"

namespace samebits::detail {

struct ColumnMoments {
  Tensor mean, spread;  ///< Stored rows: each feature's weighted mean and standard deviation.
  double total_weight;
};

/// Measures the features and fills the missing ones with their means, in place. With `centre` it
/// subtracts the means too. Throws if a feature or the weights are too large to square or to add,
/// or if a feature is too small to square and no penalty makes it negligible.
ColumnMoments prepare_features(const Dataset& data, bool centre, bool penalised);

}  // namespace samebits::detail

#pragma once

#include "learn/dataset.h"

namespace samebits::detail {

struct ColumnMoments {
  /// Stored rows: each feature's weighted mean and standard deviation. A base level has no spread.
  Tensor mean, spread{};
  double total_weight;
  bool centred = false;  ///< Whether all the features have been centred, where that helps.
  Tensor shift{};        ///< A row of what has been subtracted, or an empty handle.
  Tensor uncentred;      ///< The prepared features, without that.

  [[nodiscard]] Tensor size() const;  ///< A row: roughly, each feature's distance from zero.
};

/// Measures the features, and fills the missing ones with their means. It chooses the base
/// levels and zeroes their indicators, so that their weights have no gradient. For the `auto`
/// preconditioner it subtracts the means too, unless there is no intercept to take them up. All
/// that is done in place, unless the features are borrowed.
///
/// Throws if a feature or the weights are too large to square or to add, or if a feature is too
/// small to square and no penalty makes it negligible.
ColumnMoments prepare_features(Dataset& data, const FitOptions& options);

}  // namespace samebits::detail

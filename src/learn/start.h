#pragma once

#include "learn/column_moments.h"
#include "learn/problem.h"

namespace samebits::detail {

/// The layers that a fit starts from, for the features as they were prepared. Throws if the `init`
/// model does not suit the data.
Affines starting_layers(const Problem& problem, const Dataset& data, const ColumnMoments& moments,
                        const FitOptions& options);

}  // namespace samebits::detail

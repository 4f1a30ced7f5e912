#pragma once

#include "learn/dataset.h"
#include "optim/constraints.h"

namespace samebits::detail {

/// `--bound`, as vectors over a linear model's parameters, or empty handles. A column's bounds hold
/// for each of its levels and each class. Throws for a name that is not a feature's.
Constraints::Terms bounds_of(const Dataset& data, const FitOptions& options);

}  // namespace samebits::detail

#pragma once

#include "learn/exact_fit.h"

namespace samebits::detail {

/// Warns of a column that is so far from zero, beside its spread, that it cancels against the
/// intercept in every prediction.
void check_cancellation(const Fit& fit);

}  // namespace samebits::detail

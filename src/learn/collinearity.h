#pragma once

#include "learn/diagnosis.h"

namespace samebits::detail {

/// For a fit without a penalty, whose coefficients are not determined if some features are constant
/// or are combinations of others.
void check_collinearity(const Fit& fit);

}  // namespace samebits::detail

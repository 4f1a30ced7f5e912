#pragma once

#include "learn/exact_fit.h"

namespace samebits::detail {

/// By feature: whether it is a base level.
std::vector<bool> base_features(const InputColumns& columns);

/// For a fit without a penalty, whose coefficients are not determined if some features are constant
/// or are combinations of others.
void check_collinearity(const Fit& fit);

}  // namespace samebits::detail

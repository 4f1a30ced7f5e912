#pragma once

#include "learn/diagnosis.h"

namespace samebits::detail {

/// The share of a feature's variance that the others must leave unexplained. Below it, the
/// coefficients may have lost half their digits.
double least_share(DType dtype);

/// By feature: whether it is a base level.
std::vector<bool> base_features(const InputColumns& columns);

/// For a fit without a penalty, whose coefficients are not determined if some features are constant
/// or are combinations of others.
void check_collinearity(const Fit& fit);

}  // namespace samebits::detail

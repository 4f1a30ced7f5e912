#pragma once

#include "learn/diagnosis.h"

namespace samebits::detail {

/// For a fit without a penalty, which has no optimum if a plane separates some rows of a class, or
/// some counts of zero, from the rest.
void check_separation(const Fit& fit, Summary& summary);

}  // namespace samebits::detail

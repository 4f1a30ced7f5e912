// Inference for a linear model without a penalty, as for a generalised linear model.
#pragma once

#include "learn/diagnosis.h"

namespace samebits::detail {

/// Computed in f64, whatever the fit's dtype. `status` is the one that the diagnosis has left.
Statistics statistics_of(const Fit& fit, Status status);

/// How many standard errors a 95% interval reaches to each side: a quantile of Student's t with
/// that many degrees of freedom, or without them of the normal distribution.
double interval_reach(std::optional<Index> degrees_of_freedom);

}  // namespace samebits::detail

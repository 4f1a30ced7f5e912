// Checks on a finished fit. Each logs what it finds, and withdraws a `converged` that is not true.
#pragma once

#include "learn/column_moments.h"
#include "learn/linear.h"

namespace samebits::detail {

/// For a fit without a penalty, which has no optimum if a plane separates any classes.
void check_separation(const Problem& problem, const Affine& layer, Summary& summary);

/// Plain L-BFGS on badly scaled columns can crawl so slowly that it seems to have arrived. The
/// curvature of the centred problem shows how much decrease is really left.
void check_plain_convergence(Problem problem, const Affine& layer, const ColumnMoments& moments,
                             double tolerance, Summary& summary);

/// A column that is far from zero beside its spread cancels against the intercept in every
/// prediction. `layer` is in the user's units.
void check_cancellation(const Dataset& data, const Affine& layer, const ColumnMoments& moments);

}  // namespace samebits::detail

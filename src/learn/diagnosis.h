// Checks on a finished linear fit. Each logs what it finds, and withdraws a `converged` that is not
// true.
#pragma once

#include "learn/column_moments.h"
#include "learn/problem.h"

namespace samebits::detail {

struct Fit {
  const Problem& problem;
  const Dataset& data;
  const ColumnMoments& moments;
  const FitOptions& options;
  Affine layer;  ///< For the features as they were prepared.
};

/// Whether the products of all pairs of its columns may be taken, as if they were dense. With
/// `by_class`, those of all pairs of its parameters.
bool is_cheap_to_unpack(const Fit& fit, bool by_class = false);

/// The same problem and layer, with the features centred if there is an intercept, unless they are
/// sparse and not cheap to unpack.
std::pair<Problem, Affine> centred(const Fit& fit);

/// With more features than rows, only the L1 term has a slope in most directions. If it is slight,
/// the steps are small long before the optimum.
void check_wide_l1(const Fit& fit, Summary& summary);

/// Without the `auto` preconditioner, L-BFGS on badly scaled columns can crawl so slowly that it
/// seems to have arrived. The curvature shows how much decrease is really left.
void check_plain_convergence(const Fit& fit, Summary& summary);

/// A column that is far from zero beside its spread cancels against the intercept in every
/// prediction. `layer` is in the user's units.
void check_cancellation(const Dataset& data, const Affine& layer, const ColumnMoments& moments);

}  // namespace samebits::detail

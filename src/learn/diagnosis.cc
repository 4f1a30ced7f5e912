#include "learn/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>
#include <numbers>

#include "core/text.h"
#include "learn/curvature.h"
#include "ops/ops.h"
#include "runtime/context.h"
#include "runtime/values.h"

namespace samebits::detail {

void check_separation(const Problem& problem, const Affine& layer, Summary& summary) {
  const Link link = problem.objective->link;
  if (link == Link::identity) return;
  Tensor losses = problem.objective->loss(layer(problem.x), problem.y);
  if (link == Link::logit) losses = where(problem.y * (1.0 - problem.y), kInfinity, losses);
  const std::vector<double> range = values_of(concatenate({min(losses, 0), max(losses, 0)}, 0));
  // If every row's own class has a probability well above a half, larger weights are always better.
  if (range[1] < std::numbers::ln2 / 2) {
    if (summary.status == Status::converged) summary.status = Status::stalled;
    warn("the classes are separable, so without a penalty no optimum exists; pass a positive --l2");
  } else if (range[0] < epsilon(problem.dtype())) {
    warn(
        "some rows are predicted with certainty: if a plane separates them, their coefficients "
        "have no optimum without a penalty");
  }
}

void check_plain_convergence(Problem problem, const Affine& layer, const ColumnMoments& moments,
                             double tolerance, Summary& summary) {
  if (summary.status != Status::converged) return;
  problem.x = problem.x - moments.mean;
  const Tensor point = evaluate({layer.shifted(moments.mean).flatten()})[0];
  CurvaturePreconditioner curvature(
      problem, choose_curvature_form(problem.rows(), problem.inputs(), problem.outputs, true));
  curvature.refresh(0, memory_of(point));
  const Tensor gradient = evaluate({loss_and_gradient(problem, point).gradient})[0];
  const double left = values_of(dot(gradient, curvature.apply(gradient), 0))[0] / 2;
  const double precision = epsilon(problem.dtype());
  const double allowed = std::max({1e-9, 100 * tolerance * tolerance, 50 * precision});
  if (left <= allowed * (summary.loss + (precision * summary.initial_loss))) return;
  summary.status = Status::stalled;
  warn("the columns are too badly scaled for --precondition none to reach the optimum");
}

void check_cancellation(const Dataset& data, const Affine& layer, const ColumnMoments& moments) {
  constexpr double kTolerableNoise = 1e-4;
  const Tensor sizes = max(abs(layer.weights), 0);
  const std::vector<double> offsets = values_of(sizes * abs(moments.mean));
  const double signal = values_of(dot(sizes, moments.spread, 1))[0];
  const auto largest = std::ranges::max_element(offsets);
  const DType dtype = data.x.dtype();
  if (*largest * epsilon(dtype) > kTolerableNoise * signal) {
    warn(fmt::format(
        "column {} is so far from zero, beside its spread, that predictions in {} keep "
        "few digits; subtract a constant from it",
        quote(feature_names(data.columns)[largest - offsets.begin()]), to_string(dtype)));
  }
}

}  // namespace samebits::detail

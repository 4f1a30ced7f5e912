#include "learn/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "learn/curvature.h"
#include "ops/ops.h"
#include "optim/constraints.h"
#include "runtime/context.h"
#include "runtime/values.h"

namespace samebits::detail {

bool is_cheap_to_unpack(const Fit& fit, bool by_class) {
  constexpr double kFewSeconds = 1e11;
  const Problem& problem = fit.problem;
  // Rows that are sparse only for speed lose none of the checks.
  if (is_sparse(problem.x) && !are_sparse(fit.data.columns)) return true;
  const auto inputs = static_cast<double>(problem.inputs() * (by_class ? problem.outputs() : 1));
  return static_cast<double>(problem.rows()) * inputs * inputs <= kFewSeconds;
}

std::pair<Problem, Affine> centred(const Fit& fit) {
  Problem problem = fit.problem;
  if (!problem.intercept || fit.moments.centred) return {problem, fit.layer};
  if (is_sparse(problem.x)) {
    if (!is_cheap_to_unpack(fit)) return {problem, fit.layer};
    const Tensor mean =
        evaluate({matmul(transpose(problem.weight), problem.x) / problem.total_weight})[0];
    problem.x = problem.x - mean;
    return {problem, fit.layer.shifted(mean)};
  }
  // A base level's indicator has been zeroed, and is no longer near its mean.
  const Tensor centre =
      evaluate({where(fit.moments.spread, fit.moments.mean, max_along(problem.x, 0))})[0];
  problem.x = problem.x - centre;
  return {problem, fit.layer.shifted(centre)};
}

namespace {

// The gradient at a fit, padded. With an L1 term it is the subgradient that is nearest to zero.
struct Slopes {
  Slopes(const Problem& problem, const Affine& layer, double l1)
      : space{problem.dtype(), problem.parameter_count()},
        point(evaluate({flatten({layer})})[0]),
        gradient(space.copy_of(loss_and_gradient(problem, point.tensor).gradient)) {
    if (l1 == 0) return;
    const Vector padded = space.copy_of(point.tensor);
    constraints.emplace(space, Constraints::Terms{.l1 = l1_weights(problem, l1)});
    constraints->stand_at({padded, gradient});
    copy_bytes(constraints->steepest(), gradient);
  }

  VectorSpace space;
  Vector point, gradient;
  std::optional<Constraints> constraints;
};

}  // namespace

void check_wide_l1(const Fit& fit, Summary& summary) {
  if (summary.status != Status::converged || fit.problem.rows() > fit.problem.inputs()) return;
  const auto [problem, layer] = centred(fit);
  const Slopes slopes(problem, layer, fit.options.l1);
  const Tensor pull = unflatten(problem.network, slopes.gradient.tensor)[0].weights;
  if (values_of(max(abs(pull)))[0] <= 0.01 * fit.options.l1 / problem.total_weight) return;
  summary.status = Status::stalled;
  warn(
      "with more features than rows, --l1 is too small beside the loss for the optimum to be "
      "found");
}

void check_plain_convergence(const Fit& fit, Summary& summary) {
  if (summary.status != Status::converged) return;
  const auto [problem, layer] = centred(fit);
  const auto [space, point, gradient, constraints] = Slopes(problem, layer, fit.options.l1);
  const bool l1 = constraints.has_value();
  const CurvaturePlan plan = plan_curvature(problem, l1, true);
  CurvaturePreconditioner curvature(problem, plan, l1);
  curvature.refresh({0, point, constraints ? space.unpadded(constraints->free()) : Region()});
  const Vector step = space.zeros();
  curvature.apply(space.unpadded(gradient), space.unpadded(step));
  const double left = values_of(dot_along(gradient.tensor, step.tensor, 0))[0] / 2;
  const double precision = epsilon(problem.dtype());
  const double tolerance = fit.options.tolerance.value_or(0);
  const double allowed = std::max({1e-9, 100 * tolerance * tolerance, 50 * precision});
  if (left <= allowed * (std::abs(summary.loss) + (precision * std::abs(summary.initial_loss))))
    return;
  summary.status = Status::stalled;
  warn(fmt::format("the columns are too badly scaled for --precondition {} to reach the optimum",
                   fit.options.precondition));
}

void check_cancellation(const Dataset& data, const Affine& layer, const ColumnMoments& moments) {
  constexpr double kTolerableNoise = 1e-4;
  const Tensor sizes = max_along(abs(layer.weights), 0);
  const std::vector<double> offsets = values_of(sizes * abs(moments.mean));
  const double signal = values_of(dot_along(sizes, moments.spread, 1))[0];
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

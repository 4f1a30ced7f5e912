#include "learn/separation.h"

#include <numbers>
#include <set>

#include "core/text.h"
#include "learn/curvature.h"
#include "learn/model_state.h"
#include "ops/ops.h"
#include "runtime/context.h"
#include "runtime/values.h"

namespace samebits::detail {
namespace {

// If every row's own class has a probability well above a half, larger weights are always better.
bool separates_every_row(const Fit& fit) {
  const Problem& problem = fit.problem;
  if (problem.objective.link == Link::log) return false;
  Tensor losses = problem.row_losses(fit.layer(problem.x));
  if (problem.objective.link == Link::logit) {
    losses = where(problem.y * (1.0 - problem.y), kInfinity, losses);
  }
  return values_of(max_along(losses, 0))[0] < std::numbers::ln2 / 2;
}

// A direction that separates some rows moves no others, and those it moves end so certain that it
// loses its curvature. Returns the features whose pivots have vanished since the start.
std::vector<std::string> runaway_features(const Fit& fit) {
  const auto [problem, layer] = centred(fit);
  const CurvatureForm form = plan_curvature(fit.problem).form;
  if (form != CurvatureForm::whole && form != CurvatureForm::class_blocks) return {};
  const DType dtype = problem.dtype();
  const double vanished = dtype == DType::f64 ? 1e-11 : 4e-6;  // Above the sums' rounding.
  const Affine level{layer.weights * 0.0, problem.objective.link == Link::log
                                              ? evaluate({level_of_labels(problem)})[0]
                                              : layer.intercepts * 0.0};
  const Tensors both =
      evaluate({data_curvature(problem, training_margins(problem, {level}), form),
                data_curvature(problem, training_margins(problem, {layer}), form)});
  const Tensor identity = eye(both[0].shape()[1], dtype);
  const Tensor diagonal = dot_along(both[0], identity, 2);
  const Tensor scale = where(diagonal, 1.0 / sqrt(diagonal), 0.0);
  const auto pivots_of = [&](const Tensor& matrices) {
    const Tensor upper =
        upper_cholesky(matrices * scale * transpose(scale, {0, 2, 1}), vanished / 16);
    return square(dot_along(upper, identity, 2));
  };
  const std::vector<double> lost =
      values_of(less(1000 * vanished, pivots_of(both[0])) * less(pivots_of(both[1]), vanished));
  std::vector<std::string> names = feature_names(fit.data.columns);
  names.emplace_back(kInterceptName);
  std::set<std::string> found;
  for (std::size_t i = 0; i < lost.size(); ++i) {
    if (lost[i] != 0) found.insert(names[i % names.size()]);
  }
  return {found.begin(), found.end()};
}

}  // namespace

void check_separation(const Fit& fit, Summary& summary) {
  if (fit.problem.objective.link == Link::identity || summary.status == Status::not_finite) return;
  std::string finding = "the classes are separable";
  if (!separates_every_row(fit)) {
    const std::vector<std::string> names = runaway_features(fit);
    if (names.empty()) return;
    finding =
        "some rows are separable from the rest, and are predicted with certainty as the "
        "coefficients grow (see " +
        quote_list(names) + ")";
  }
  if (summary.status == Status::converged) summary.status = Status::stalled;
  warn(finding + ", so without a penalty no optimum exists; pass a positive --l2");
}

}  // namespace samebits::detail

#include "learn/train.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/float_mode.h"
#include "core/text.h"
#include "learn/column_moments.h"
#include "learn/curvature.h"
#include "learn/diagnosis.h"
#include "learn/records.h"
#include "ops/ops.h"
#include "optim/lbfgs.h"
#include "runtime/values.h"

namespace samebits::detail {
namespace {

constexpr int kLongestHistory = 1000;

// The last step is a few times smaller than the error that remains, so this settles about eight
// digits in f64, and as many as rounding leaves in f32.
double default_tolerance(DType dtype) { return dtype == DType::f64 ? 1e-9 : 1e-5; }

// The defaults made explicit, so that the record of a model does not depend on how it was asked
// for.
FitOptions resolve(FitOptions options, const Dataset& data) {
  options.objective = data.objective->name;
  if (data.objective->link == Link::logit && !data.classes.empty())
    options.positive = data.classes[1];
  options.l2 += 0.0;
  options.tolerance = options.tolerance.value_or(default_tolerance(options.dtype));
  options.max_iterations = options.max_iterations.value_or(kDefaultIterations);
  for (auto* names : {&options.ignore, &options.categorical}) {
    std::ranges::sort(*names);
    names->erase(std::ranges::unique(*names).begin(), names->end());
  }
  return options;
}

Index heaviest_class(const Dataset& data) {
  if (data.outputs() == 1) return 0;
  const Tensor totals = dot(one_hot(data.y, data.outputs()), data.weight, 0);
  return static_cast<Index>(values_of(argmax(totals, 1))[0]);
}

// Returns the best parameters.
Tensor minimise(const Problem& problem, const ColumnMoments& moments, const FitOptions& options,
                const std::function<void(const Progress&)>& report, Summary& summary) {
  std::optional<CurvaturePreconditioner> curvature;
  if (options.precondition == "auto") {
    curvature.emplace(problem,
                      choose_curvature_form(problem.rows(), problem.inputs(), problem.outputs));
  }
  // A weight matters as much as it moves the margins.
  const Affine scale{broadcast_to(moments.spread, {problem.outputs, problem.inputs()}),
                     full(problem.dtype(), {problem.outputs, 1}, 1)};
  Lbfgs optimiser(
      full(problem.dtype(), {problem.parameter_count()}, 0),
      {.history = options.history,
       .tolerance = options.tolerance.value_or(0),
       .max_iterations = options.max_iterations.value_or(0),
       .max_evaluations = options.max_evaluations.value_or(LbfgsOptions().max_evaluations),
       .scale = evaluate({scale.flatten()})[0],
       .preconditioner = curvature ? &*curvature : nullptr});
  LossFunction loss(problem);
  for (Index reported = -1; !optimiser.done();) {
    const auto [point, gradient] = optimiser.ask();
    optimiser.tell(loss(point, gradient));
    if (optimiser.evaluations() == 1) summary.initial_loss = optimiser.best_value();
    if (report && optimiser.iterations() != reported) {
      reported = optimiser.iterations();
      report({reported, optimiser.evaluations(), optimiser.best_value()});
    }
  }
  summary.status = optimiser.status();
  summary.loss = optimiser.best_value();
  summary.iterations = optimiser.iterations();
  summary.evaluations = optimiser.evaluations();
  return optimiser.best_point();
}

}  // namespace

void check_options(const FitOptions& options) {
  const auto need = [](bool holds, std::string_view option, const auto& value,
                       std::string_view range) {
    if (!holds) fail("{} is {}, but must be {}", option, value, range);
  };
  if (!options.objective.empty()) find_objective(options.objective);
  const std::string& missing = options.missing;
  need(missing == "mean" || missing == "drop" || missing == "error", "--missing", quote(missing),
       "mean, drop or error");
  need(options.precondition == "auto" || options.precondition == "none", "--precondition",
       quote(options.precondition), "auto or none");
  need(options.l2 >= 0 && std::isfinite(options.l2), "--l2", options.l2,
       "a finite number, 0 or more");
  need(options.dtype == DType::f64 || options.l2 <= std::numeric_limits<float>::max(), "--l2",
       options.l2, "within the range of f32");
  const double tolerance = options.tolerance.value_or(0);
  need(tolerance >= 0 && tolerance < 1, "--tol", tolerance, "0 or more, and below 1");
  const Index iterations = options.max_iterations.value_or(0);
  need(iterations >= 0, "--max-iter", iterations, "0 or more");
  const Index evaluations = options.max_evaluations.value_or(1);
  need(evaluations >= 1, "--max-eval", evaluations, "1 or more");
  need(options.history >= 1 && options.history <= kLongestHistory, "--history", options.history,
       fmt::format("from 1 to {}", kLongestHistory));
}

ModelState train(Dataset data, const FitOptions& options,
                 const std::function<void(const Progress&)>& report) {
  const DefaultFloatMode mode;
  const FitOptions settings = resolve(options, data);
  const bool centred = settings.precondition != "none";
  const ColumnMoments moments = prepare_features(data, centred, settings.l2 > 0);
  const Problem problem{data.objective,
                        data.x,
                        data.y,
                        data.weight,
                        data.outputs(),
                        settings.l2,
                        moments.total_weight,
                        heaviest_class(data)};

  ModelState model;
  Summary& summary = model.summary;
  summary = {.objective = settings.objective, .rows = problem.rows(), .features = problem.inputs()};
  const Tensor best = minimise(problem, moments, settings, report, summary);
  const Affine fitted = Affine::unflatten(best, problem.outputs);
  if (problem.l2 == 0) check_separation(problem, fitted, summary);
  if (!centred)
    check_plain_convergence(problem, fitted, moments, settings.tolerance.value_or(0), summary);

  Affine layer = centred ? fitted.shifted(-moments.mean) : fitted;
  if (data.objective->link == Link::softmax) {
    layer.intercepts =
        layer.intercepts - (sum(layer.intercepts, 0) / static_cast<double>(problem.outputs));
  }
  const Tensor margin = layer(centred ? data.x + moments.mean : data.x);
  summary.metrics[std::string(data.objective->metric.name)] =
      values_of(metric_of(*data.objective, margin, data.y, data.weight))[0];
  check_cancellation(data, layer, moments);

  model.objective = data.objective;
  model.columns = std::move(data.columns);
  model.array_width = data.array_width;
  model.classes = std::move(data.classes);
  model.weights = {settings.dtype, layer.weights.shape(), values_of(layer.weights)};
  model.intercepts = {settings.dtype, {problem.outputs}, values_of(layer.intercepts)};
  model.fill = values_of(moments.mean);
  model.refuses_missing = settings.missing == "error";
  model.settings = json_text(settings_record(settings));
  model.data_digest = std::move(data.digest);
  return model;
}

}  // namespace samebits::detail

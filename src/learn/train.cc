#include "learn/train.h"

#include <utility>

#include "core/error.h"
#include "core/float_mode.h"
#include "learn/bounds.h"
#include "learn/cancellation.h"
#include "learn/checkpoint.h"
#include "learn/collinearity.h"
#include "learn/convergence.h"
#include "learn/curvature.h"
#include "learn/layer_factors.h"
#include "learn/options.h"
#include "learn/reading_rules.h"
#include "learn/records.h"
#include "learn/separation.h"
#include "learn/start.h"
#include "learn/statistics.h"
#include "ops/ops.h"
#include "ops/sparse.h"
#include "runtime/context.h"
#include "runtime/values.h"

namespace samebits::detail {
namespace {

constexpr double kScatterSmoothing = 0.1;  // Kaldi's.

Index heaviest_class(const Dataset& data) {
  if (data.objective.link != Link::softmax) return 0;
  const Tensor totals = dot_along(indicators(data.y, data.outputs()), data.weight, 0);
  return static_cast<Index>(values_of(argmax_along(totals, 1))[0]);
}

Problem make_problem(const Dataset& data, const ColumnMoments& moments, const FitOptions& options) {
  const Activation activation =
      options.hidden.empty() ? Activation::identity : find_activation(options.activation);
  return {data.objective,
          make_network(data.x.shape()[1], options.hidden, activation, data.outputs()),
          data.x,
          data.y,
          data.weight,
          options.l2,
          moments.total_weight,
          data.offset,
          options.intercept,
          heaviest_class(data)};
}

std::unique_ptr<Preconditioner> make_preconditioner(const Problem& problem,
                                                    const FitOptions& options) {
  if (options.precondition == "none") return nullptr;
  const bool automatic = options.precondition == "auto";
  if (automatic && problem.is_linear()) {
    const bool l1 = options.l1 > 0 || !options.bounds.empty();
    const CurvaturePlan plan = plan_curvature(problem, l1);
    return std::make_unique<CurvaturePreconditioner>(problem, plan, l1);
  }
  const LayeredLoss loss{
      problem.network,
      problem.x,
      problem.weight,
      [&](const Tensor& outputs) { return problem.row_losses(outputs); },
      [&](const Tensor& outputs) { return row_curvatures(problem, problem.with_offset(outputs)); },
      problem.l2 / problem.total_weight,
      problem.intercept};
  return std::make_unique<LayerPreconditioner>(
      loss, automatic ? std::nullopt : std::optional(kScatterSmoothing));
}

OptimiserOptions optimiser_options(const Problem& problem, const Dataset& data,
                                   const ColumnMoments& moments, const FitOptions& options,
                                   Preconditioner* preconditioner) {
  // A weight matters as much as it moves the margins.
  Affines scale = filled_layers(problem.network, problem.dtype(), 1, 1);
  scale[0].weights = scale[0].weights * (problem.intercept ? moments.spread : moments.size());
  OptimiserOptions result{
      .history = options.history,
      .tolerance = options.tolerance.value_or(0),
      .max_iterations = options.max_iterations.value_or(0),
      .max_evaluations = options.max_evaluations.value_or(OptimiserOptions().max_evaluations),
      .scale = flatten(scale),
      .preconditioner = preconditioner,
      .constraints = bounds_of(data, options),
      .first_step = {.improvement = options.first_improvement.value_or(0)}};
  if (options.l1 > 0) result.constraints.l1 = l1_weights(problem, options.l1);
  return result;
}

// The limits are left out, so that a run can be given longer.
RunIdentity identity_of(const std::string& digest, const FitOptions& options) {
  RunIdentity identity = {{"data", digest}};
  const Json settings = settings_record(options);
  for (const auto& [name, value] : settings.items()) {
    if (name != "max_iter" && name != "max_eval") identity[name] = json_text(value);
  }
  return identity;
}

struct Run {
  bool is_wanted = true;  // False once the caller has asked to stop.
  int began_with = kNumerics;
};

Run minimise(const Fit& fit, Optimiser& optimiser) {
  const FitOptions& options = fit.options;
  std::optional<CheckpointFile> checkpoint;
  if (!options.checkpoint.empty()) {
    checkpoint.emplace(options.checkpoint, identity_of(fit.data.digest, options),
                       identity_of("", {}), optimiser);
  }
  LossFunction loss(fit.problem);
  if (fit.data.home) fit.data.home->check_memory();
  Run run{.began_with = checkpoint ? checkpoint->began_with() : kNumerics};
  for (Index reported = -1; run.is_wanted && !optimiser.done();) {
    if (fit.problem.is_linear() && is_newtons_turn(fit, optimiser)) break;
    const auto [point, gradient] = optimiser.ask();
    optimiser.tell(loss(point, gradient));
    if (checkpoint) checkpoint->update(false);
    if (std::exchange(reported, optimiser.iterations()) == optimiser.iterations()) continue;
    run.is_wanted =
        report_progress(options, {reported, optimiser.evaluations(), optimiser.best_value()});
  }
  if (checkpoint) checkpoint->update(true);
  return run;
}

// Of the layers in the user's units. As in XGBoost, it does not see --scale-pos-weight.
double training_metric(const Problem& problem, const Affines& layers, const ColumnMoments& moments,
                       const FitOptions& options, Profile* profile) {
  const Tensor margin =
      problem.with_offset(forward(problem.network, layers, moments.uncentred).output);
  const Tensor weight =
      problem.weight / where(equal(problem.y, 1.0), options.scale_pos_weight, 1.0);
  if (profile != nullptr) *profile = profile_of(problem.objective, margin, problem.y, weight);
  return values_of(metric_of(problem.objective, margin, problem.y, weight))[0];
}

// The layers in the user's units.
Affines finished_layers(const Problem& problem, Affines layers, const ColumnMoments& moments) {
  if (moments.shift) layers[0] = layers[0].shifted(-moments.shift);
  Tensor& intercepts = layers.back().intercepts;
  if (problem.objective.link == Link::softmax) {
    intercepts = intercepts - (sum_along(intercepts, 0) / static_cast<double>(problem.outputs()));
  }
  // Adding 0 leaves no -0.
  return unflatten(problem.network, evaluate({flatten(layers) + 0.0})[0]);
}

ModelState without_layers(const Dataset& data, const FitOptions& options) {
  ModelState model;
  model.objective = data.objective;
  model.columns = data.columns;
  model.array_width = data.array_width;
  model.classes = data.classes;
  model.offsets = {options.offset, options.exposure};
  model.refuses_missing = options.missing == "error";
  model.data_digest = data.digest;
  keep_reading_rules(options, model);
  return model;
}

ModelState make_model(const Dataset& data, const Affines& layers, const ColumnMoments& moments,
                      const FitOptions& options) {
  ModelState model = without_layers(data, options);
  for (const auto& [weights, intercepts] : layers) {
    model.layers.push_back({{options.dtype, weights.shape(), values_of(weights)},
                            {options.dtype, {intercepts.size()}, values_of(intercepts)}});
  }
  model.activation = options.activation;
  model.fill = values_of(moments.mean);
  for (auto next = model.fill.begin(); const InputColumn& column : model.columns) {
    if (column.is_run() || column.has_many_levels()) std::fill_n(next, column.width(), 0);
    next += column.width();
  }
  model.settings = json_text(settings_record(options));
  return model;
}

}  // namespace

ModelState untrained_model(const Dataset& data, const FitOptions& options) {
  ModelState model = without_layers(data, options);
  const Index inputs = feature_count(data.columns);
  const Index outputs = data.outputs();
  model.layers.push_back({{options.dtype, {outputs, inputs}, std::vector<double>(outputs * inputs)},
                          {options.dtype, {outputs}, std::vector<double>(outputs)}});
  model.fill.resize(inputs);
  return model;
}

namespace {

// `then` sees the prepared problem and the model that was fitted to it.
template <class Then>
ModelState train_and(Dataset data, const FitOptions& options, Profile* profile, const Then& then) {
  const DefaultFloatMode mode;
  const UsingContext scope(data.for_the_host.empty() ? context() : host_context(data.for_the_host));
  const FitOptions settings = resolved_options(options, data);
  const ColumnMoments moments = prepare_features(data, settings);
  const Problem problem = make_problem(data, moments, settings);
  Summary summary{
      .objective = settings.objective, .rows = problem.rows(), .features = problem.inputs()};
  Fit fit{problem, data, moments, settings, {}};
  Affines fitted;
  Run run;
  try {
    const std::unique_ptr<Preconditioner> preconditioner = make_preconditioner(problem, settings);
    Optimiser optimiser(flatten(starting_layers(problem, data, moments, settings)),
                        optimiser_options(problem, data, moments, settings, preconditioner.get()));
    run = minimise(fit, optimiser);
    summary.status = status_of(optimiser.ending());
    summary.initial_loss = optimiser.first_value();
    summary.loss = optimiser.best_value();
    summary.iterations = optimiser.iterations();
    summary.evaluations = optimiser.evaluations();
    fitted = unflatten(problem.network, evaluate({optimiser.best_point()})[0]);
    fit.layer = fitted[0];
    const bool is_open =
        optimiser.done() ? summary.status == Status::converged || summary.status == Status::stalled
                         : run.is_wanted;
    if (problem.is_linear() && is_open) settle(fit, optimiser, preconditioner.get(), summary);
    fitted[0] = fit.layer;
  } catch (const OutOfMemory& error) {
    if (settings.precondition == "none") throw;
    fail("{}\nTry --precondition none, which holds no matrices; or more memory.", error.what());
  }
  const Affines layers = finished_layers(problem, fitted, moments);
  const bool has_statistics = problem.is_linear() && settings.l2 == 0 && settings.l1 == 0;
  Separation separation;
  if (problem.is_linear() && summary.status != Status::stopped) {
    separation = check_separation(fit, summary);
    if (has_statistics) check_collinearity(fit);
    check_cancellation(fit);
  }
  summary.metrics[std::string(data.objective.metric.name)] =
      training_metric(problem, layers, moments, settings, profile);
  ModelState model = make_model(data, layers, moments, settings);
  if (has_statistics) model.statistics = statistics_of(fit, summary.status, separation);
  model.began_with = run.began_with;
  model.summary = std::move(summary);
  then(problem, moments, model);
  return model;
}

// With the penalties. Sparse rows keep their dtype for the product, which then touches only their
// entries.
double loss_in_f64(const Problem& problem, const ColumnMoments& moments, const ModelState& model,
                   double l1) {
  const auto wide = [](const Tensor& tensor) { return astype(tensor, DType::f64); };
  const Tensor x = is_sparse(problem.x) ? problem.x : wide(problem.x);
  const Affine exact = model.affines(DType::f64)[0];
  const auto [weights, intercepts] = moments.shift ? exact.shifted(wide(moments.shift)) : exact;
  Tensor margin = wide(matmul(x, transpose(astype(weights, x.dtype())))) + transpose(intercepts);
  if (problem.offset) margin = margin + wide(problem.offset);
  const Tensor losses = problem.objective.loss(margin, wide(problem.y));
  const Tensor total = dot_along(wide(problem.weight), losses, 0) +
                       sum((square(weights) * (problem.l2 / 2)) + (abs(weights) * l1));
  return values_of(total / sum(wide(problem.weight)))[0];
}

}  // namespace

ModelState train(Dataset data, const FitOptions& options, Profile* profile) {
  return train_and(std::move(data), options, profile, [](const auto&...) {});
}

Rematch train_against(const ModelState& model, Dataset data, FitOptions options) {
  const FitOptions usual;
  options.init = usual.init;
  options.precondition = usual.precondition;
  options.history = usual.history;
  options.tolerance = options.first_improvement = std::nullopt;
  options.max_iterations = options.max_evaluations = std::nullopt;
  Rematch rematch{};
  const auto compare = [&](const Problem& problem, const ColumnMoments& moments,
                           const ModelState& own) {
    rematch.loss = loss_in_f64(problem, moments, model, options.l1);
    rematch.new_loss = loss_in_f64(problem, moments, own, options.l1);
    // Some ulps of the margins. f32 has few digits to spare.
    const double precision = (problem.dtype() == DType::f64 ? 4096 : 4) * epsilon(problem.dtype());
    rematch.rounding = precision * precision * std::abs(own.summary.initial_loss);
  };
  rematch.new_model = train_and(std::move(data), options, nullptr, compare);
  return rematch;
}

}  // namespace samebits::detail

#include "learn/start.h"

#include <algorithm>
#include <map>

#include "core/error.h"
#include "core/text.h"
#include "learn/model_state.h"
#include "learn/sparse_moments.h"
#include "ops/ops.h"
#include "runtime/context.h"
#include "runtime/values.h"

namespace samebits::detail {
namespace {

void check_init(const ModelState& init, const Dataset& data) {
  if (init.objective.link != data.objective.link) {
    fail("the --init model is for {}, whose margins do not suit {}", init.objective.name,
         data.objective.name);
  }
  if (init.classes != data.classes && !init.classes.empty() && !data.classes.empty()) {
    fail("the --init model has the classes {}, but {} has {}", quote_list(init.classes),
         data.source, quote_list(data.classes));
  }
  if (init.takes_run() || data.columns[0].is_run()) {
    const std::vector<std::string> own = feature_names(init.columns);
    const std::vector<std::string> all = feature_names(data.columns);
    if (own.size() <= all.size() && std::equal(own.begin(), own.end(), all.begin())) return;
    fail("{}: the --init model needs the features {} first", data.source, quote_list(own));
  }
  for (const InputColumn& column : spelled_as(init.columns, data.columns)) {
    const auto found = std::ranges::find(data.columns, column.name, &InputColumn::name);
    if (found == data.columns.end() || found->categorical() != column.categorical()) {
      fail("{}: the --init model needs the {} column {} among the features", data.source,
           column.categorical() ? "categorical" : "numeric", quote(column.name));
    }
  }
}

// The first layer's weights for the data's features, which are matched by name.
std::vector<double> matched_weights(const ModelState& init, const Dataset& data) {
  std::map<std::string, Index> known;
  for (std::string& name : feature_names(spelled_as(init.columns, data.columns)))
    known.emplace(std::move(name), known.size());
  const std::vector<std::string> names = feature_names(data.columns);
  const Archive::Array& given = init.layers[0].weights;
  std::vector<double> weights;
  for (Index output = 0; output < given.shape[0]; ++output) {
    for (const std::string& name : names) {
      const auto found = known.find(name);
      weights.push_back(
          found == known.end() ? 0 : given.values[(output * given.shape[1]) + found->second]);
    }
  }
  std::vector<std::string> added = names;
  std::erase_if(added, [&](const std::string& name) { return known.contains(name); });
  if (!added.empty())
    warn("the --init model has no weights for " + quote_list(added) + ": they start at 0");
  return weights;
}

// A column's indicators add up to 1, so its base level's weight can move into the intercept.
Affine rebased(const Affine& layer, const InputColumns& columns, bool intercept) {
  Tensors parts;
  Tensor intercepts = layer.intercepts;
  for (Index first = 0; const InputColumn& column : columns) {
    Tensor& part = parts.emplace_back(slice(layer.weights, 1, first, first + column.width()));
    first += column.width();
    if (!column.base) continue;
    const Tensor base = slice(part, 1, *column.base, *column.base + 1);
    part = part - base;
    if (intercept) intercepts = intercepts + base;
  }
  return {concatenate(parts, 1), intercepts};
}

Affines layers_from_init(const Problem& problem, const Dataset& data, const ModelState& init) {
  check_init(init, data);
  const auto has_intercept = [](const ModelState::StoredLayer& layer) {
    return std::ranges::count(layer.intercepts.values, 0) < std::ssize(layer.intercepts.values);
  };
  if (!problem.intercept && std::ranges::any_of(init.layers, has_intercept)) {
    warn("--no-intercept drops the intercepts of the --init model");
  }
  Affines layers = init.affines(problem.dtype());
  const Shape shape = {layers[0].weights.shape()[0], problem.inputs()};
  layers[0].weights = constant(matched_weights(init, data), shape, problem.dtype());
  layers[0] = rebased(layers[0], data.columns, problem.intercept);
  return layers;
}

// Where the loss has a least margin, the first outputs must stay clear of it: the intercept makes
// up for a negative offset, and the weights shrink to half the room that there is.
Affine within_domain(const Problem& problem, Affines layers) {
  Affine last = layers.back();
  const Tensor lowest_offset =
      problem.offset ? min_along(problem.offset, 0) : last.intercepts * 0.0;
  if (problem.intercept) last.intercepts = maximum(last.intercepts, -lowest_offset);
  const Tensor room = (last.intercepts + lowest_offset) - problem.objective.least_margin;
  layers.back().intercepts = last.intercepts * 0.0;
  const Tensor lowest = min_along(forward(problem.network, layers, problem.x).output, 0);
  last.weights = last.weights / maximum(1.0, lowest / (room * -0.5));
  return last;
}

}  // namespace

Affines starting_layers(const Problem& problem, const Dataset& data, const ColumnMoments& moments,
                        const FitOptions& options) {
  Affines layers;
  if (options.init) {
    layers = layers_from_init(problem, data, options.init->state());
    if (moments.shift) layers[0] = layers[0].shifted(moments.shift);
    // Without an L1 term, a linear softmax's optimum has weights that add up to zero over the
    // classes, and the preconditioner keeps to those.
    if (problem.is_linear() && problem.outputs() > 1 && options.l1 == 0) {
      Tensor& weights = layers[0].weights;
      weights = weights - (sum_along(weights, 0) / static_cast<double>(problem.outputs()));
    }
  } else if (problem.is_linear()) {
    layers = filled_layers(problem.network, problem.dtype(), 0, 0);
  } else {
    // A rare column's spread is slight, and would give it a huge weight. Its entries' size is used.
    const Tensor spread =
        is_sparse(problem.x)
            ? where(moments.spread, moments.spread / sqrt(entry_shares(problem.x)), 0.0)
            : moments.spread;
    layers = glorot_layers(problem.network, spread, options.seed);
    if (!moments.centred)
      layers[0] = layers[0].shifted(moments.shift ? moments.shift - moments.mean : -moments.mean);
  }
  // Far from the labels' own level, Newton's steps on a log link overshoot or crawl, and a network
  // saturates its units to make up the difference.
  const Link link = problem.objective.link;
  if (!options.init && (link == Link::log || (link == Link::identity && !problem.is_linear()))) {
    layers.back().intercepts = level_of_labels(problem);
  }
  for (Affine& layer : layers) {
    if (!problem.intercept) layer.intercepts = full(layer.intercepts.shape(), 0, problem.dtype());
  }
  if (!options.init && problem.objective.least_margin > -kInfinity) {
    layers.back() = within_domain(problem, layers);
  }
  return layers;
}

}  // namespace samebits::detail

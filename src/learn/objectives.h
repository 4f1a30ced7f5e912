// The objectives, each written once as a graph. Derivatives come from autodiff.
#pragma once

#include <span>
#include <string_view>

#include "graph/tensor.h"

namespace samebits::detail {

/// What the margins stand for.
enum class Link : std::uint8_t {
  identity,
  logit,    ///< One margin: the log odds.
  softmax,  ///< A margin for each class. Labels are class numbers.
};

/// What `predict` gives.
enum class Output : std::uint8_t { margin, probability, label };

/// Takes margins, rows by outputs, and a column of labels. Gives a column.
using RowFunction = Tensor (*)(const Tensor& margin, const Tensor& label);

struct Metric {
  std::string_view name;
  RowFunction term;
  bool root;  ///< Whether it is the square root of the terms' mean.
};

struct LabelRange {
  bool (*contains)(double label);
  std::string_view text;
};

struct ObjectiveRule {
  std::string_view name;
  RowFunction loss;
  Link link;
  Output output;
  Metric metric;
  LabelRange labels;
  bool classifies;  ///< Whether two different numbers are two classes.
  bool quadratic;   ///< Whether the curvature is the same everywhere.
  // XGBoost's safeguards for boosting. `fit` uses neither.
  double least_hessian;
  double least_margin;
};

std::span<const ObjectiveRule> objective_rules();

/// Throws, listing the names, if there is no such objective.
const ObjectiveRule& find_objective(std::string_view name);

/// The rows' losses differentiated by their margins.
Tensor margin_gradient(const ObjectiveRule& rule, const Tensor& margin, const Tensor& label);

/// The diagonal of each row's Hessian. For softmax the rest of it is -p[k] p[l].
Tensor margin_curvature(const ObjectiveRule& rule, const Tensor& margin, const Tensor& label);

/// Margins, probabilities or class numbers.
Tensor transform(const ObjectiveRule& rule, const Tensor& margin, Output output);

/// A scalar: the objective's metric, with a column of row weights.
Tensor metric_of(const ObjectiveRule& rule, const Tensor& margin, const Tensor& label,
                 const Tensor& weight);

/// A scalar: the weighted mean of a column.
Tensor weighted_mean(const Tensor& column, const Tensor& weight);

}  // namespace samebits::detail

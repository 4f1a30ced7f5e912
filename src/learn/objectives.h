// The objectives, each written once as a graph. Derivatives come from autodiff.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "graph/tensor.h"

namespace samebits::detail {

/// What the margins stand for.
enum class Link : std::uint8_t {
  identity,
  logit,    ///< One margin: the log odds.
  softmax,  ///< A margin for each class. Labels are class numbers.
  log,      ///< One margin: the logarithm of the mean.
};

/// What `predict` gives.
enum class Output : std::uint8_t { margin, probability, label, mean };

/// Takes margins, rows by outputs, a column of labels, and the objective's parameter.
using RowFunction = Tensor (*)(const Tensor& margin, const Tensor& label, double parameter);

struct Metric {
  std::string_view name;
  RowFunction term;
  bool root;  ///< Whether it is the square root of the terms' mean.
};

struct LabelRange {
  bool (*contains)(double label);
  std::string_view text;
};

/// The number that shapes some losses.
struct Parameter {
  std::string_view option{};  ///< Empty if the loss has none.
  double value = 0;
};

/// The distribution whose likelihood a loss is.
struct Family {
  RowFunction deviance = nullptr;  ///< Null if there is no such distribution.
  bool has_dispersion = false;     ///< Whether its variance has a factor to estimate.
};

struct ObjectiveRule {
  std::string_view name;
  RowFunction formula;
  Link link;
  Output output;
  Metric metric;
  LabelRange labels;
  bool classifies = false;  ///< Whether two different numbers are two classes.
  bool quadratic = false;   ///< Whether the curvature is the same everywhere.
  bool convex = true;
  double least_hessian = 0;  ///< XGBoost's floor, for boosting alone.
  /// The edge of the domain. Boosting raises a margin to it, and `fit` starts clear of it.
  double least_margin = -kInfinity;
  RowFunction curvature = nullptr;  ///< Where autodiff's would cancel, or take many passes.
  Parameter parameter{};
  Family family{};

  /// A column: each row's loss.
  [[nodiscard]] Tensor loss(const Tensor& margin, const Tensor& label) const {
    return formula(margin, label, parameter.value);
  }

  /// Whether its labels are quantities, and never classes.
  [[nodiscard]] bool needs_numbers() const { return link == Link::identity || link == Link::log; }
};

/// Each with its default parameter.
std::span<const ObjectiveRule> objective_rules();

/// Throws, listing the names, if there is no such objective.
const ObjectiveRule& find_objective(std::string_view name);

/// Throws too for a parameter that is out of range, or that the objective does not have.
ObjectiveRule make_objective(std::string_view name, std::optional<double> power,
                             std::optional<double> huber_slope);

/// The rows' losses differentiated by their margins.
Tensor margin_gradient(const ObjectiveRule& rule, const Tensor& margin, const Tensor& label);

/// The diagonal of each row's Hessian. For softmax the rest of it is -p[k] p[l].
Tensor margin_curvature(const ObjectiveRule& rule, const Tensor& margin, const Tensor& label);

/// Margins, probabilities, class numbers or means.
Tensor transform(const ObjectiveRule& rule, const Tensor& margin, Output output);

/// A scalar: the objective's metric, with a column of row weights.
Tensor metric_of(const ObjectiveRule& rule, const Tensor& margin, const Tensor& label,
                 const Tensor& weight);

/// A scalar: the weighted mean of a column, or the mean of those of several.
Tensor weighted_mean(const Tensor& column, const Tensor& weight);

}  // namespace samebits::detail

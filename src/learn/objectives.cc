#include "learn/objectives.h"

#include <cmath>

#include "autodiff/reverse.h"
#include "core/error.h"
#include "core/text.h"
#include "ops/ops.h"

namespace samebits::detail {
namespace {

Tensor squared_error(const Tensor& z, const Tensor& y) { return square(z - y); }
Tensor squared_log_error(const Tensor& z, const Tensor& y) { return square(log1p(z) - log1p(y)); }

template <RowFunction kFunction>
Tensor half(const Tensor& z, const Tensor& y) {
  return kFunction(z, y) * 0.5;
}

// softplus(z) - y z is the same for (z, y) and (-z, 1 - y). On the negative side nothing cancels.
Tensor logistic(const Tensor& z, const Tensor& y) {
  const Tensor positive = less(0.0, z);
  const Tensor folded = z * where(positive, -1.0, 1.0);
  return softplus(folded) - (where(positive, 1.0 - y, y) * folded);
}

Tensor squared_probability_error(const Tensor& z, const Tensor& y) {
  return squared_error(sigmoid(z), y);
}

// logsumexp(z) - z[y], as the softplus of the log odds against the label. In that form nothing
// cancels, in the loss or in its gradient, when the label's probability is close to 1.
Tensor cross_entropy(const Tensor& z, const Tensor& y) {
  const Tensor is_label = one_hot(y, z.shape()[1]);
  const Tensor others = where(is_label, -kInfinity, z);
  const Tensor top = stop_gradient(max(others, 1));
  return softplus((top - dot(is_label, z, 1)) + log(sum(exp(others - top), 1)));
}

constexpr LabelRange kFinite = {[](double y) { return std::isfinite(y); }, "a finite number"};
constexpr LabelRange kAboveMinusOne = {[](double y) { return y > -1 && std::isfinite(y); },
                                       "above -1"};
constexpr LabelRange kUnit = {[](double y) { return y >= 0 && y <= 1; }, "in [0, 1]"};
constexpr LabelRange kClass = {[](double y) { return y >= 0 && y == std::floor(y); },
                               "a class number"};

constexpr ObjectiveRule regression(std::string_view name, RowFunction loss, Metric metric,
                                   LabelRange labels, bool quadratic, double least_hessian,
                                   double least_margin) {
  return {name,   loss,  Link::identity, Output::margin, metric,
          labels, false, quadratic,      least_hessian,  least_margin};
}

constexpr ObjectiveRule binary(std::string_view name, Output output, Metric metric,
                               bool classifies) {
  return {name, logistic, Link::logit, output, metric, kUnit, classifies, false, 1e-16, -kInfinity};
}

constexpr ObjectiveRule multiclass(std::string_view name, Output output) {
  return {name,   cross_entropy, Link::softmax, output, {"mlogloss", cross_entropy, false},
          kClass, true,          false,         1e-16,  -kInfinity};
}

constexpr Metric kLogLoss = {"logloss", logistic, false};

constexpr std::array kRules = {
    regression("reg:squarederror", half<squared_error>, {"rmse", squared_error, true}, kFinite,
               true, 0, -kInfinity),
    regression("reg:squaredlogerror", half<squared_log_error>, {"rmsle", squared_log_error, true},
               kAboveMinusOne, false, 1e-6, -1 + 1e-6),
    binary("reg:logistic", Output::probability, {"rmse", squared_probability_error, true}, false),
    binary("binary:logistic", Output::probability, kLogLoss, true),
    binary("binary:logitraw", Output::margin, kLogLoss, true),
    multiclass("multi:softprob", Output::probability),
    multiclass("multi:softmax", Output::label),
};

}  // namespace

std::span<const ObjectiveRule> objective_rules() { return kRules; }

const ObjectiveRule& find_objective(std::string_view name) {
  std::vector<std::string> names;
  for (const ObjectiveRule& rule : kRules) {
    if (rule.name == name) return rule;
    names.emplace_back(rule.name);
  }
  fail("there is no objective {}\nThe objectives are {}.", quote(name), quote_list(names));
}

Tensor margin_gradient(const ObjectiveRule& rule, const Tensor& margin, const Tensor& label) {
  return grad(rule.loss(margin, label), {margin})[0];
}

Tensor margin_curvature(const ObjectiveRule& rule, const Tensor& margin, const Tensor& label) {
  if (rule.link != Link::softmax) return grad(margin_gradient(rule, margin, label), {margin})[0];
  // Autodiff would need a pass for each class.
  const Tensor powers = exp(margin - max(margin, 1));
  const Tensor total = sum(powers, 1);
  // 1 - p would cancel for the likeliest class, so there the other classes are added up.
  const Tensor is_top = equal(powers, 1.0);
  const Tensor besides_top = sum(powers - is_top, 1) + (sum(is_top, 1) - 1.0);
  return (powers / total) * (where(is_top, besides_top, total - powers) / total);
}

Tensor transform(const ObjectiveRule& rule, const Tensor& margin, Output output) {
  if (output == Output::margin) return margin;
  const bool probability = output == Output::probability;
  if (rule.link == Link::identity) {
    fail("a {} model has no {}\nLeave --as out.", rule.name,
         probability ? "probabilities" : "labels");
  }
  if (rule.link == Link::logit) return probability ? sigmoid(margin) : less(0.0, margin);
  return probability ? softmax(margin, 1) : argmax(margin, 1);
}

Tensor weighted_mean(const Tensor& column, const Tensor& weight) {
  return reshape(dot(weight, column, 0) / sum(weight, 0), {});
}

Tensor metric_of(const ObjectiveRule& rule, const Tensor& margin, const Tensor& label,
                 const Tensor& weight) {
  const Tensor mean = weighted_mean(rule.metric.term(margin, label), weight);
  return rule.metric.root ? sqrt(mean) : mean;
}

}  // namespace samebits::detail

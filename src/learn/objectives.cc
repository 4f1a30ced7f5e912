#include "learn/objectives.h"

#include <cmath>

#include "autodiff/derivatives.h"
#include "core/error.h"
#include "core/text.h"
#include "ops/ops.h"

namespace samebits::detail {
namespace {

Tensor squared_error(const Tensor& z, const Tensor& y, double /*parameter*/) {
  return square(z - y);
}
Tensor squared_log_error(const Tensor& z, const Tensor& y, double /*parameter*/) {
  return square(log1p(z) - log1p(y));
}

template <RowFunction kFunction>
Tensor half(const Tensor& z, const Tensor& y, double /*parameter*/) {
  return kFunction(z, y, 0) * 0.5;
}

// softplus(z) - y z is the same for (z, y) and (-z, 1 - y). On the negative side nothing cancels.
Tensor logistic(const Tensor& z, const Tensor& y, double /*parameter*/) {
  const Tensor positive = less(0.0, z);
  const Tensor folded = z * where(positive, -1.0, 1.0);
  return softplus(folded) - (where(positive, 1.0 - y, y) * folded);
}

Tensor binomial_deviance(const Tensor& z, const Tensor& y, double /*parameter*/) {
  const auto times_log = [](const Tensor& share) { return where(share, share * log(share), 0.0); };
  return 2.0 * (logistic(z, y, 0) + (times_log(y) + times_log(1.0 - y)));
}

Tensor squared_probability_error(const Tensor& z, const Tensor& y, double /*parameter*/) {
  return square(sigmoid(z) - y);
}

// logsumexp(z) - z[y], as the softplus of the log odds against the label. In that form nothing
// cancels, in the loss or in its gradient, when the label's probability is close to 1.
Tensor cross_entropy(const Tensor& z, const Tensor& y, double /*parameter*/) {
  const Tensor is_label = indicators(y, z.shape()[1]);
  const Tensor others = where(is_label, -kInfinity, z);
  const Tensor top = stop_gradient(max_along(others, 1));
  return softplus((top - dot_along(is_label, z, 1)) + log(sum_along(exp(others - top), 1)));
}

Tensor multinomial_deviance(const Tensor& z, const Tensor& y, double /*parameter*/) {
  return 2.0 * cross_entropy(z, y, 0);
}

Tensor softmax_curvature(const Tensor& z, const Tensor& /*y*/, double /*parameter*/) {
  const Tensor powers = exp(z - max_along(z, 1));
  const Tensor total = sum_along(powers, 1);
  // 1 - p would cancel for the likeliest class, so there the other classes are added up.
  const Tensor is_top = equal(powers, 1.0);
  const Tensor besides_top = sum_along(powers - is_top, 1) + (sum_along(is_top, 1) - 1.0);
  return (powers / total) * (where(is_top, besides_top, total - powers) / total);
}

Tensor poisson(const Tensor& z, const Tensor& y, double /*parameter*/) { return exp(z) - (y * z); }

Tensor poisson_deviance(const Tensor& z, const Tensor& y, double /*parameter*/) {
  return 2.0 * ((exp(z) - y) + where(y, y * (log(y) - z), 0.0));
}

Tensor gamma(const Tensor& z, const Tensor& y, double /*parameter*/) { return z + (y * exp(-z)); }

Tensor gamma_deviance(const Tensor& z, const Tensor& y, double /*parameter*/) {
  return 2.0 * ((z - log(y)) + ((y * exp(-z)) - 1.0));
}

Tensor tweedie(const Tensor& z, const Tensor& y, double power) {
  // A label of 0 has no second term, however far its margin would make the power overflow.
  const Tensor falling = exp(where(y, 1 - power, 0.0) * z);
  return (exp((2 - power) * z) / (2 - power)) - (y * falling / (1 - power));
}

Tensor tweedie_deviance(const Tensor& z, const Tensor& y, double power) {
  return 2.0 * (tweedie(z, y, power) + (exp((2 - power) * log(y)) / ((1 - power) * (2 - power))));
}

Tensor huber_root(const Tensor& z, const Tensor& y, double slope) {
  return sqrt(square((z - y) / slope) + 1.0);
}

// slope^2 (root - 1), in a form that does not cancel near zero.
Tensor pseudo_huber(const Tensor& z, const Tensor& y, double slope) {
  return square(z - y) / (huber_root(z, y, slope) + 1.0);
}

Tensor pseudo_huber_curvature(const Tensor& z, const Tensor& y, double slope) {
  const Tensor inverse = 1.0 / huber_root(z, y, slope);
  return square(inverse) * inverse;
}

constexpr LabelRange kFinite = {[](double y) { return std::isfinite(y); }, "a finite number"};
constexpr LabelRange kAboveMinusOne = {[](double y) { return y > -1 && std::isfinite(y); },
                                       "above -1"};
constexpr LabelRange kUnit = {[](double y) { return y >= 0 && y <= 1; }, "in [0, 1]"};
constexpr LabelRange kClass = {[](double y) { return y >= 0 && y == std::floor(y); },
                               "a class number"};

constexpr LabelRange kNotNegative = {[](double y) { return y >= 0 && std::isfinite(y); },
                                     "0 or more"};
constexpr LabelRange kPositive = {[](double y) { return y > 0 && std::isfinite(y); }, "above 0"};

constexpr ObjectiveRule log_link(std::string_view name, RowFunction loss, Family family,
                                 LabelRange labels, Parameter parameter = {}) {
  return {.name = name,
          .formula = loss,
          .link = Link::log,
          .output = Output::mean,
          .metric = {"deviance", family.deviance, false},
          .labels = labels,
          .parameter = parameter,
          .family = family};
}

constexpr ObjectiveRule binary(std::string_view name, Output output, Metric metric,
                               bool classifies) {
  return {.name = name,
          .formula = logistic,
          .link = Link::logit,
          .output = output,
          .metric = metric,
          .labels = kUnit,
          .classifies = classifies,
          .least_hessian = 1e-16,
          .family = {binomial_deviance}};
}

constexpr ObjectiveRule multiclass(std::string_view name, Output output) {
  return {.name = name,
          .formula = cross_entropy,
          .link = Link::softmax,
          .output = output,
          .metric = {"mlogloss", cross_entropy, false},
          .labels = kClass,
          .classifies = true,
          .least_hessian = 1e-16,
          .curvature = softmax_curvature,
          .family = {multinomial_deviance}};
}

constexpr Metric kLogLoss = {"logloss", logistic, false};

constexpr std::array kRules = {
    ObjectiveRule{.name = "reg:squarederror",
                  .formula = half<squared_error>,
                  .link = Link::identity,
                  .output = Output::margin,
                  .metric = {"rmse", squared_error, true},
                  .labels = kFinite,
                  .quadratic = true,
                  .family = {squared_error, true}},
    ObjectiveRule{.name = "reg:squaredlogerror",
                  .formula = half<squared_log_error>,
                  .link = Link::identity,
                  .output = Output::margin,
                  .metric = {"rmsle", squared_log_error, true},
                  .labels = kAboveMinusOne,
                  .convex = false,
                  .least_hessian = 1e-6,
                  .least_margin = -1 + 1e-6},
    binary("reg:logistic", Output::probability, {"rmse", squared_probability_error, true}, false),
    binary("binary:logistic", Output::probability, kLogLoss, true),
    binary("binary:logitraw", Output::margin, kLogLoss, true),
    multiclass("multi:softprob", Output::probability),
    multiclass("multi:softmax", Output::label),
    log_link("count:poisson", poisson, {poisson_deviance}, kNotNegative),
    log_link("reg:gamma", gamma, {gamma_deviance, true}, kPositive),
    log_link("reg:tweedie", tweedie, {tweedie_deviance, true}, kNotNegative, {"--power", 1.5}),
    ObjectiveRule{.name = "reg:pseudohubererror",
                  .formula = pseudo_huber,
                  .link = Link::identity,
                  .output = Output::margin,
                  .metric = {"mphe", pseudo_huber, false},
                  .labels = kFinite,
                  .curvature = pseudo_huber_curvature,
                  .parameter = {"--huber-slope", 1}},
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

ObjectiveRule make_objective(std::string_view name, std::optional<double> power,
                             std::optional<double> huber_slope) {
  ObjectiveRule rule = find_objective(name);
  const auto set = [&](std::string_view option, std::string_view owner, double value, bool holds,
                       std::string_view range) {
    if (rule.parameter.option != option) fail("{} needs --objective {}", option, owner);
    require(holds, option, value, range);
    rule.parameter.value = value;
  };
  if (power) set("--power", "reg:tweedie", *power, *power > 1 && *power < 2, "between 1 and 2");
  if (huber_slope) {
    set("--huber-slope", "reg:pseudohubererror", *huber_slope, kPositive.contains(*huber_slope),
        kPositive.text);
  }
  return rule;
}

Tensor margin_gradient(const ObjectiveRule& rule, const Tensor& margin, const Tensor& label) {
  return gradients(rule.loss(margin, label), {margin})[0];
}

Tensor margin_curvature(const ObjectiveRule& rule, const Tensor& margin, const Tensor& label) {
  if (rule.curvature != nullptr) return rule.curvature(margin, label, rule.parameter.value);
  return gradients(margin_gradient(rule, margin, label), {margin})[0];
}

Tensor transform(const ObjectiveRule& rule, const Tensor& margin, Output output) {
  if (output == Output::margin) return margin;
  if (output == Output::mean) return exp(margin);
  const bool probability = output == Output::probability;
  if (rule.needs_numbers()) {
    fail("a {} model has no {}\nLeave --as out.", rule.name,
         probability ? "probabilities" : "labels");
  }
  if (rule.link == Link::logit) return probability ? sigmoid(margin) : less(0.0, margin);
  return probability ? softmax(margin, 1) : argmax_along(margin, 1);
}

Tensor weighted_mean(const Tensor& column, const Tensor& weight) {
  return mean(dot_along(weight, column, 0) / sum_along(weight, 0));
}

Tensor metric_of(const ObjectiveRule& rule, const Tensor& margin, const Tensor& label,
                 const Tensor& weight) {
  const Tensor mean = weighted_mean(rule.metric.term(margin, label, rule.parameter.value), weight);
  return rule.metric.root ? sqrt(mean) : mean;
}

}  // namespace samebits::detail

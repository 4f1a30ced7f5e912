// The public Objective: the rules of objectives.h, on arrays.
#include "samebits/objective.h"

#include <cmath>

#include "core/error.h"
#include "core/float_mode.h"
#include "learn/objectives.h"
#include "ops/ops.h"
#include "runtime/values.h"

namespace samebits {

using namespace detail;

namespace {

using Numbers = std::span<const double>;

Tensor to_rows(Numbers values, Index columns) {
  return from_values(values, DType::f64, {std::ssize(values) / columns, columns}, 0);
}

void check_columns(const ObjectiveRule& rule, Numbers margin, Index columns) {
  const bool per_class = rule.link == Link::softmax;
  if ((per_class ? columns < 2 : columns != 1) || std::ssize(margin) % columns != 0) {
    fail("{}: {} margins do not make rows of {}", rule.name, margin.size(),
         per_class ? "one for each of two or more classes" : "one");
  }
}

struct Rows {
  Tensor margin, label, weight;
};

Rows check_rows(const ObjectiveRule& rule, Numbers margin, Numbers label, Numbers weight,
                double scale_pos_weight) {
  const DefaultFloatMode mode;
  if (label.empty() || margin.size() % label.size() != 0 ||
      (!weight.empty() && weight.size() != label.size())) {
    fail("{}: {} margins and {} weights do not match {} labels", rule.name, margin.size(),
         weight.size(), label.size());
  }
  const Index columns = std::ssize(margin) / std::ssize(label);
  check_columns(rule, margin, columns);
  for (std::size_t row = 0; row < label.size(); ++row) {
    const bool past_classes =
        rule.link == Link::softmax && label[row] >= static_cast<double>(columns);
    if (!rule.labels.contains(label[row]) || past_classes) {
      fail("{}, row {}: the label is {}, but must be {}{}", rule.name, row + 1, label[row],
           rule.labels.text, rule.link == Link::softmax ? fmt::format(" below {}", columns) : "");
    }
    if (!weight.empty() && (weight[row] < 0 || !std::isfinite(weight[row]))) {
      fail("{}, row {}: the weight is {}, but must be 0 or more", rule.name, row + 1, weight[row]);
    }
  }
  const Tensor labels = to_rows(label, 1);
  const Tensor factor = where(equal(labels, 1.0), scale_pos_weight, 1.0);
  return {to_rows(margin, columns), labels, weight.empty() ? factor : factor * to_rows(weight, 1)};
}

}  // namespace

Objective::Objective(std::string_view name, const ObjectiveOptions& options)
    : rule_(std::make_shared<ObjectiveRule>(
          make_objective(name, options.power, options.huber_slope))),
      scale_pos_weight_(options.scale_pos_weight) {
  require(scale_pos_weight_ > 0 && std::isfinite(scale_pos_weight_), "scale_pos_weight",
          scale_pos_weight_, "a finite number above 0");
  require(scale_pos_weight_ == 1 || rule_->link != Link::softmax, "scale_pos_weight",
          scale_pos_weight_, "1 for an objective with many classes");
}

double Objective::loss(Numbers margin, Numbers label, Numbers weight) const {
  const auto [z, y, w] = check_rows(*rule_, margin, label, weight, scale_pos_weight_);
  return values_of(weighted_mean(rule_->loss(z, y), w))[0];
}

double Objective::metric(Numbers margin, Numbers label, Numbers weight) const {
  const auto [z, y, w] = check_rows(*rule_, margin, label, weight, 1);
  return values_of(metric_of(*rule_, z, y, w))[0];
}

Objective::Derivatives Objective::gradient_hessian(Numbers margin, Numbers label,
                                                   Numbers weight) const {
  const auto [raw, y, w] = check_rows(*rule_, margin, label, weight, scale_pos_weight_);
  const Tensor z = maximum(raw, rule_->least_margin);
  const Tensor curvature =
      margin_curvature(*rule_, z, y) * (rule_->link == Link::softmax ? 2.0 : 1.0);
  const Tensors both =
      evaluate({margin_gradient(*rule_, z, y) * w, maximum(curvature, rule_->least_hessian) * w});
  return {values_of(both[0]), values_of(both[1])};
}

std::vector<double> Objective::transform(Numbers margin, int columns) const {
  check_columns(*rule_, margin, columns);
  return values_of(detail::transform(*rule_, to_rows(margin, columns), rule_->output));
}

double Objective::base_margin(double score) const {
  if (rule_->link == Link::log) {
    if (score <= 0 || !std::isfinite(score))
      fail("{}: the base score is {}, but must be above 0", rule_->name, score);
    return values_of(log(full({}, score, DType::f64)))[0];
  }
  if (rule_->link != Link::logit || rule_->output == Output::margin) return score;
  if (std::isnan(score) || score <= 0 || score >= 1)
    fail("{}: the base score is {}, but must be in (0, 1)", rule_->name, score);
  const Tensor p = full({}, score, DType::f64);
  return values_of(log(p / (1.0 - p)))[0];
}

}  // namespace samebits

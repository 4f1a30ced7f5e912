#include "learn/statistics.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/float_mode.h"
#include "learn/collinearity.h"
#include "learn/hessian.h"
#include "math/scalar.h"
#include "ops/ops.h"
#include "runtime/values.h"

namespace samebits::detail {
namespace {

// Inverting the information for this many takes about a second.
constexpr Index kMostParameters = 2048;

// The fit with its features centred, in f64. The margins are widened after their product, which
// for sparse rows then touches only the entries.
struct Solution {
  explicit Solution(const std::pair<Problem, Affine>& fit)
      : problem(fit.first), margin(problem.with_offset(fit.second(problem.x))) {
    for (Tensor* tensor : {&problem.x, &problem.y, &problem.weight, &margin})
      *tensor = astype(*tensor, DType::f64);
  }

  [[nodiscard]] double total(const Tensor& column) const {
    return values_of(dot_along(problem.weight, column, 0))[0];
  }

  // The curvature is linear in the label, so its expectation is its value at the mean.
  [[nodiscard]] Problem expected() const {
    Problem at_mean = problem;
    const Link link = problem.objective.link;
    if (link == Link::log) at_mean.y = stop_gradient(exp(margin));
    if (link == Link::logit) at_mean.y = stop_gradient(sigmoid(margin));
    return at_mean;
  }

  // Each row's squared slope over its expected curvature is (y - mean)^2 / variance.
  [[nodiscard]] double pearson_total() const {
    return total(square(margin_gradient(problem.objective, margin, problem.y)) /
                 margin_curvature(problem.objective, margin, expected().y));
  }

  Problem problem;
  Tensor margin;
};

// For one output's weights and then its intercept: 1 if it is estimated, and 0 if it is fixed.
std::vector<double> estimated_parameters(const Fit& fit) {
  std::vector<double> estimated;
  for (const bool is_base : base_features(fit.data.columns)) estimated.push_back(is_base ? 0 : 1);
  estimated.push_back(fit.problem.intercept ? 1 : 0);
  return estimated;
}

// Empty if nothing stands in the way of standard errors.
std::string obstacle_to_errors(const Fit& fit, Status status, Index degrees_of_freedom) {
  const Problem& problem = fit.problem;
  if (degrees_of_freedom <= 0) return "there are no more rows than coefficients";
  if (status != Status::converged) return "the fit did not reach an optimum";
  if (fit.options.scale_pos_weight != 1)
    return "a scaled weight of the positive class is not a count of observations";
  if (problem.parameter_count() > kMostParameters)
    return fmt::format("there are more than {} coefficients", kMostParameters);
  // Elsewhere, the information costs no more than the check for collinearity.
  if ((is_sparse(problem.x) || problem.outputs() > 1) && !is_cheap_to_unpack(fit, true))
    return "there are too many rows for so many coefficients";
  return {};
}

// The inverse of the expected information, with zeros for what is fixed. Softmax depends only on
// the differences of the classes, so one class is fixed too. An empty handle if it is singular.
Tensor unit_covariance(const Solution& solution, const std::vector<double>& estimated,
                       DType fitted_in) {
  const Problem& problem = solution.problem;
  const Index size = problem.parameter_count();
  std::vector<double> mask;
  for (Index output = 0; output < problem.outputs(); ++output) {
    const bool is_reference = problem.outputs() > 1 && output == problem.reference_class;
    for (const double each : estimated) mask.push_back(is_reference ? 0 : each);
  }
  const Tensor information = reshape(
      evaluate({data_curvature(solution.expected(), solution.margin, CurvatureForm::whole)})[0],
      {size, size});
  const Tensor identity = eye(size);
  const Tensor is_free = constant(mask, {1, size});
  const Tensor scale = where(is_free, 1.0 / sqrt(dot_along(information, identity, 0)), 0.0);
  const Tensor scales = scale * transpose(scale);
  const Tensor inverse = evaluate({inv(where(identity, 1.0, information * scales))})[0];
  // Its diagonal holds the variance inflation factors, which are 1 or more.
  const auto is_determined = [&](double factor) {
    return factor > 0.5 && factor < 1 / least_share(fitted_in);
  };
  const std::vector<double> factors = values_of(dot_along(inverse, identity, 0) + (scale * 0.0));
  return std::ranges::all_of(factors, is_determined) ? inverse * scales : Tensor();
}

// The linear map from the parameters of that covariance to those of the model: its intercepts are
// for features that are not centred, and its classes add up to zero.
Tensor to_reported(const Fit& fit) {
  const Index outputs = fit.problem.outputs();
  const Index size = fit.problem.inputs() + 1;
  const Tensor centre = astype(fit.moments.mean, DType::f64) * (fit.problem.intercept ? 1.0 : 0.0);
  const Tensor uncentre =
      eye(size) - pad(centre, {{size - 1, 0}, {0, 1}});  // In the intercept's row.
  const Tensor contrast = eye(outputs) - (outputs > 1 ? 1 / static_cast<double>(outputs) : 0.0);
  return reshape(
      reshape(contrast, {outputs, 1, outputs, 1}) * reshape(uncentre, {1, size, 1, size}),
      {outputs * size, outputs * size});
}

// The chance that |t| is below sqrt(n) tan(angle): Abramowitz and Stegun, 26.7.3 and 26.7.4.
double student_coverage(double angle, Index n) {
  const double cosine = scalar::cos(angle);
  const bool odd = n % 2 == 1;
  double series = 0;
  double term = odd ? cosine : 1;
  for (Index power = n % 2; power <= n - 2; power += 2) {
    series += term;
    term *= cosine * cosine * static_cast<double>(power + 1) / static_cast<double>(power + 2);
  }
  series *= scalar::sin(angle);
  return odd ? (angle + series) * 2 / std::numbers::pi : series;
}

}  // namespace

Statistics statistics_of(const Fit& fit, Status status) {
  const ObjectiveRule& rule = fit.problem.objective;
  if (rule.family.deviance == nullptr)
    return {.unavailable = fmt::format("{} is not the likelihood of a distribution", rule.name)};
  const Solution solution(centred(fit));
  const Tensor& y = solution.problem.y;
  const Tensor unscaled = where(equal(y, 1.0), 1 / fit.options.scale_pos_weight, 1.0);
  const double deviance =
      solution.total(rule.family.deviance(solution.margin, y, rule.parameter.value) * unscaled);
  Statistics result;
  if (std::isfinite(deviance)) result.deviance = deviance;

  const std::vector<double> estimated = estimated_parameters(fit);
  const Index independent_outputs = std::max<Index>(1, fit.problem.outputs() - 1);
  const Index freedom =
      independent_outputs * (fit.problem.rows() - std::ranges::count(estimated, 1));
  result.unavailable = obstacle_to_errors(fit, status, freedom);
  if (!result.unavailable.empty()) return result;
  const Tensor covariance = unit_covariance(solution, estimated, fit.problem.dtype());
  if (!covariance) {
    result.unavailable = "some columns are constant, collinear or nearly collinear";
    return result;
  }

  const double dispersion =
      rule.family.has_dispersion ? solution.pearson_total() / static_cast<double>(freedom) : 1;
  const Tensor map = to_reported(fit);
  const std::vector<double> errors =
      values_of(sqrt(dot_along(matmul(map, covariance), map, 1) * dispersion));
  if (!std::ranges::all_of(errors, [](double error) { return std::isfinite(error); })) {
    result.unavailable = "they are beyond the range of f64";
    return result;
  }
  for (std::size_t i = 0; i < errors.size(); ++i) {
    const std::size_t own = i % estimated.size();
    (own + 1 < estimated.size() ? result.coef_errors : result.intercept_errors)
        .push_back(estimated[own] == 0 ? kNaN : errors[i]);
  }
  result.dispersion = dispersion;
  result.degrees_of_freedom = freedom;
  return result;
}

double interval_reach(std::optional<Index> degrees_of_freedom) {
  constexpr double kNormal = 1.959963984540054;
  constexpr Index kLongestSeries = 1000;  // From here on, the expansion has 14 digits.
  if (!degrees_of_freedom) return kNormal;
  const DefaultFloatMode mode;
  const auto n = static_cast<double>(*degrees_of_freedom);
  if (*degrees_of_freedom > kLongestSeries) {
    // Abramowitz and Stegun, 26.7.5.
    const double s = kNormal * kNormal;
    const double first = (s + 1) / 4;
    const double second = ((((5 * s) + 16) * s) + 3) / 96;
    const double third = ((((((3 * s) + 19) * s) + 17) * s) - 15) / 384;
    const double fourth = ((((((((79 * s) + 776) * s) + 1482) * s) - 1920) * s) - 945) / 92160;
    return kNormal * (1 + ((first + ((second + ((third + (fourth / n)) / n)) / n)) / n));
  }
  double low = 0;
  double high = std::numbers::pi / 2;
  for (int halving = 0; halving < 64; ++halving) {
    const double middle = (low + high) / 2;
    (student_coverage(middle, *degrees_of_freedom) < 0.95 ? low : high) = middle;
  }
  return scalar::sqrt(n) * scalar::tan(high);
}

}  // namespace samebits::detail

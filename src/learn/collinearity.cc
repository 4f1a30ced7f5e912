#include "learn/collinearity.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "learn/hessian.h"
#include "ops/ops.h"
#include "ops/sparse.h"
#include "runtime/context.h"
#include "runtime/values.h"

namespace samebits::detail {
namespace {

// Past this, the matrix of correlations costs more than the fit.
constexpr Index kMostFeatures = 4096;

// Enough to show the user where to look.
constexpr std::size_t kMostDependences = 32;

// The share of a feature's variance that the others must leave unexplained. Below it, the
// coefficients may have lost half their digits.
double least_share(DType dtype) { return dtype == DType::f64 ? 1e-8 : 1e-4; }

// The features, centred if there is an intercept, and of unit length.
struct Standardised {
  explicit Standardised(const Fit& fit)
      : x(fit.problem.x), weight(fit.problem.weight / fit.problem.total_weight) {
    if (const Tensor centre = remaining_centre(fit)) x = x - centre;
    const Tensor gram = matrix_product(transpose(x * weight), x,
                                       leaf_for(fit.problem.rows(), x.shape()[1] * x.shape()[1]));
    const Tensor identity = eye(x.shape()[1], x.dtype());
    const Tensor squares = dot_along(gram, identity, 0);
    const Tensor inverse = where(squares, 1.0 / sqrt(squares), 0.0);
    const Tensor correlations = where(identity, 1.0, gram * inverse * transpose(inverse));
    // A pivot that is raised this far keeps its rounding out of the later ones.
    const Tensors both = evaluate(
        {inverse, upper_cholesky(expand_dims(correlations, 0), least_share(x.dtype()) / 16)});
    scale = both[0];
    upper = both[1];
  }

  Tensor x, weight, scale, upper;
};

// For each of `features`, the combination of it and the earlier ones that is nearest to zero.
Tensor combinations_of(const Tensor& upper, const std::vector<double>& features) {
  const Index size = upper.shape()[1];
  const auto count = std::ssize(features);
  const Tensor chosen = indicators(constant(features, {count, 1}, upper.dtype()), size);
  const Tensor solutions = substitution(broadcast_to(upper, {count, size, size}), chosen, true);
  return evaluate({solutions / max_along(abs(solutions), 1)})[0];
}

}  // namespace

std::vector<bool> base_features(const InputColumns& columns) {
  std::vector<bool> is_base;
  for (const InputColumn& column : columns) {
    for (Index level = 0; level < column.width(); ++level) is_base.push_back(column.base == level);
  }
  return is_base;
}

void check_collinearity(const Fit& fit) {
  const Index size = fit.problem.inputs();
  if (fit.problem.rows() < size) {
    return warn(
        "there are more features than rows, so the columns are collinear: without a penalty the "
        "coefficients are not determined");
  }
  if (size > kMostFeatures || (is_sparse(fit.problem.x) && !is_cheap_to_unpack(fit))) return;
  const Standardised features(fit);
  const DType dtype = features.x.dtype();
  const std::vector<std::string> names = feature_names(fit.data.columns);
  const std::vector<bool> is_base = base_features(fit.data.columns);
  const std::vector<double> scale = values_of(features.scale);
  const std::vector<double> pivots = values_of(dot_along(features.upper, eye(size, dtype), 2));

  std::vector<std::string> constants;
  std::vector<double> dependent;
  for (Index i = 0; i < size; ++i) {
    if (scale[i] == 0 && !is_base[i]) constants.push_back(names[i]);
    if (pivots[i] * pivots[i] < least_share(dtype) && dependent.size() < kMostDependences) {
      dependent.push_back(static_cast<double>(i));
    }
  }
  if (!constants.empty()) {
    warn(fmt::format("{} {} constant, so without a penalty no coefficient is determined there",
                     quote_list(constants), constants.size() == 1 ? "is" : "are"));
  }
  if (dependent.empty()) return;

  const std::vector<double> shares =
      values_of(max_along(abs(combinations_of(features.upper, dependent)), 0));
  std::vector<std::string> involved;
  for (Index i = 0; i < size; ++i) {
    if (shares[i] > std::sqrt(least_share(dtype)) * 10) involved.push_back(names[i]);
  }
  warn(
      fmt::format("the columns {} are collinear, or nearly collinear: without a penalty their "
                  "coefficients are poorly determined",
                  quote_list(involved)));
}

}  // namespace samebits::detail

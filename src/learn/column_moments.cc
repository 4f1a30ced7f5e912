#include "learn/column_moments.h"

#include <cmath>

#include "core/error.h"
#include "core/text.h"
#include "ops/ops.h"
#include "runtime/function.h"
#include "runtime/values.h"

namespace samebits::detail {
namespace {

Tensor column_means(const Dataset& data) {
  const Tensor& x = data.x;
  const auto or_else = [&](double value) { return data.has_missing ? if_nan(x, value, x) : x; };
  const Tensor weights = transpose(data.weight);
  const Tensor present = data.has_missing ? matmul(weights, equal(x, x)) : sum(data.weight, 0);
  const Tensor mean = matmul(weights, or_else(0)) / present;
  // Rounding may put the mean of a constant column beside its value. Centred, that column would be
  // a tiny copy of the intercept's.
  const Tensor within = clip(mean, min(or_else(kInfinity), 0), max(or_else(-kInfinity), 0));
  return where(present, within, 0.0);
}

}  // namespace

ColumnMoments prepare_features(const Dataset& data, bool centre, bool penalised) {
  const Tensors first = evaluate({column_means(data), sum(data.weight)});
  const Tensor& mean = first[0];
  const double total_weight = values_of(first[1])[0];
  const DType dtype = data.x.dtype();
  if (!std::isfinite(total_weight) || total_weight <= 0) {
    fail("{}: the weights add up to {} in {}\nRescale them.", data.source, total_weight,
         to_string(dtype));
  }
  if (centre || data.has_missing) {
    const Tensor filled = data.has_missing ? if_nan(data.x, mean, data.x) : data.x;
    Function({}, {centre ? filled - mean : filled})({memory_of(data.x)});
  }
  const Tensor centred = centre ? data.x : data.x - mean;
  const Tensor squares = matmul(transpose(data.weight), square(centred));
  const Tensors second = evaluate({sqrt(squares / total_weight), max(abs(centred), 0)});
  const Tensor& spread = second[0];
  const std::vector<double> spreads = values_of(spread);
  const std::vector<double> reaches = values_of(second[1]);
  const double smallest = dtype == DType::f64 ? 0x1p-500 : 0x1p-56;
  for (std::size_t feature = 0; feature < spreads.size(); ++feature) {
    const bool vanishes = !penalised && reaches[feature] > 0 && reaches[feature] < smallest;
    if (vanishes || !std::isfinite(spreads[feature])) {
      fail("{}, column {}: the values are too {} to square in {}\nRescale them.", data.source,
           quote(feature_names(data.columns)[feature]), vanishes ? "small" : "large",
           to_string(dtype));
    }
  }
  return {mean, spread, total_weight};
}

}  // namespace samebits::detail

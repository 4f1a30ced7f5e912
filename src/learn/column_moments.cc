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
  const Tensor within =
      minimum(maximum(mean, min(or_else(kInfinity), 0)), max(or_else(-kInfinity), 0));
  return where(present, within, 0.0);
}

}  // namespace

ColumnMoments prepare_features(const Dataset& data, bool centre) {
  const Tensors first = evaluate({column_means(data), sum(data.weight)});
  const Tensor& mean = first[0];
  const double total_weight = values_of(first[1])[0];
  const DType dtype = data.x.dtype();
  if (!(std::isfinite(total_weight) && total_weight > 0)) {
    fail("{}: the weights add up to {} in {}\nRescale them.", data.source, total_weight,
         to_string(dtype));
  }
  if (centre || data.has_missing) {
    const Tensor filled = data.has_missing ? if_nan(data.x, mean, data.x) : data.x;
    Function({}, {centre ? filled - mean : filled})({memory_of(data.x)});
  }
  const Tensor squares = matmul(transpose(data.weight), square(centre ? data.x : data.x - mean));
  const Tensor spread = evaluate({sqrt(squares / total_weight)})[0];
  for (std::size_t feature = 0; const double value : values_of(spread)) {
    if (!std::isfinite(value)) {
      fail("{}, column {}: the values are too large to square in {}\nRescale them.", data.source,
           quote(feature_names(data.columns)[feature]), to_string(dtype));
    }
    ++feature;
  }
  return {mean, spread, total_weight};
}

}  // namespace samebits::detail

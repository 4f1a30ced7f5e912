#include "learn/column_moments.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/error.h"
#include "core/text.h"
#include "learn/sparse_moments.h"
#include "ops/ops.h"
#include "runtime/function.h"
#include "runtime/values.h"

namespace samebits::detail {
namespace {

// A caller's larger array is centred a tile at a time, in every pass, to the same bits. That costs
// a linear fit up to a tenth of its time. A network's many more passes make a copy worth its
// memory.
constexpr Index kLargestCentredCopy = Index{16} << 20;

Tensor column_means(const Dataset& data) {
  const Tensor& x = data.x;
  const auto or_else = [&](double value) { return data.has_missing ? if_nan(x, value, x) : x; };
  const Tensor weights = transpose(data.weight);
  const Tensor present =
      data.has_missing ? matmul(weights, equal(x, x)) : sum_along(data.weight, 0);
  const Tensor mean = matmul(weights, or_else(0)) / present;
  // Rounding may put the mean of a constant column beside its value. Centred, that column would be
  // a tiny copy of the intercept's.
  const Tensor within =
      clip(mean, min_along(or_else(kInfinity), 0), max_along(or_else(-kInfinity), 0));
  return where(present, within, 0.0);
}

// What to subtract from each column: its mean, unless a few far values have made that so large that
// most of the others would lose their digits to it.
Tensor centres_of(const Tensor& x, const Tensor& mean) {
  const Tensor slight = abs(mean) * (mean.dtype() == DType::f64 ? 1e-6 : 1e-3);
  const Tensor votes = less(0.0, abs(x)) * where(less(abs(x), slight), 1.0, -1.0);
  const Tensor is_far = evaluate({less(0.0, sum_along(votes, 0))})[0];
  return std::ranges::count(values_of(is_far), 1) == 0 ? mean
                                                       : evaluate({where(is_far, 0.0, mean)})[0];
}

// Without a penalty, a column's levels and the intercept are collinear, so the level with the most
// weight is fixed. Without an intercept, the first such column stands in for it. Returns a row that
// is 0 for each base level, or an empty handle if there is none.
Tensor choose_bases(InputColumns& columns, const Tensor& mean, const FitOptions& options) {
  const std::vector<double> shares = values_of(mean);
  std::vector<double> kept(shares.size(), 1);
  bool has_constant = options.intercept;
  for (Index first = 0; InputColumn & column : columns) {
    if (column.categorical() && !column.base && options.l2 == 0 && options.l1 == 0 &&
        std::exchange(has_constant, true)) {
      const auto own = std::span(shares).subspan(first, column.width());
      column.base = std::ranges::max_element(own) - own.begin();
    }
    if (column.base) kept[first + *column.base] = 0;
    first += column.width();
  }
  return std::ranges::count(kept, 0) > 0 ? constant(kept, mean.shape(), mean.dtype()) : Tensor();
}

void check_sizes(const Dataset& data, const Tensor& spread, const Tensor& reach) {
  const DType dtype = data.x.dtype();
  const std::vector<double> spreads = values_of(spread);
  const std::vector<double> reaches =
      reach ? values_of(reach) : std::vector<double>(spreads.size());
  const double smallest = dtype == DType::f64 ? 0x1p-500 : 0x1p-56;
  for (std::size_t feature = 0; feature < spreads.size(); ++feature) {
    const bool vanishes = reaches[feature] > 0 && reaches[feature] < smallest;
    if (vanishes || !std::isfinite(spreads[feature])) {
      fail("{}, column {}: the values are too {} to square in {}\nRescale them.", data.source,
           quote(feature_names(data.columns)[feature]), vanishes ? "small" : "large",
           to_string(dtype));
    }
  }
}

}  // namespace

Tensor ColumnMoments::size() const { return spread + abs(mean); }

ColumnMoments prepare_features(Dataset& data, const FitOptions& options) {
  const Tensors first =
      evaluate({is_sparse(data.x) ? sparse_means(data) : column_means(data), sum(data.weight)});
  const Tensor& mean = first[0];
  const double total_weight = values_of(first[1])[0];
  if (!std::isfinite(total_weight) || total_weight <= 0) {
    fail("{}: the weights add up to {} in {}\nRescale them.", data.source, total_weight,
         to_string(data.x.dtype()));
  }
  const bool centre = options.precondition == "auto" && options.intercept;
  const Tensor kept = choose_bases(data.columns, mean, options);
  if (is_sparse(data.x)) {
    const ColumnMoments moments = prepare_sparse(data, mean, kept, total_weight, centre);
    check_sizes(data, moments.spread, Tensor());
    return moments;
  }
  const Tensor shift = centre && options.hidden.empty() ? centres_of(data.x, mean) : mean;
  const auto without_bases = [&](const Tensor& x) { return kept ? where(kept, x, 0.0) : x; };
  if (centre && data.borrowed && options.hidden.empty() && data.x.bytes() > kLargestCentredCopy) {
    data.x = data.x - shift;
  } else if (centre || data.has_missing || kept) {
    const Tensor filled = data.has_missing ? if_nan(data.x, mean, data.x) : data.x;
    const Tensor prepared = without_bases(centre ? filled - shift : filled);
    if (std::exchange(data.borrowed, false)) data.x = allocate(data.x.dtype(), data.x.shape(), 0);
    if (data.remote) {
      data.x = prepared;
    } else {
      Function({}, {prepared}, {.writes_rows = true})({memory_of(data.x)});
    }
  }
  const bool is_centred = centre && shift.node() == mean.node();
  const Tensor centred = is_centred ? data.x : data.x - without_bases(centre ? mean - shift : mean);
  Tensors second = {sqrt(matmul(transpose(data.weight), square(centred)) / total_weight)};
  if (options.l2 == 0) second.push_back(max_along(abs(centred), 0));
  second = evaluate(second);
  check_sizes(data, second[0], options.l2 == 0 ? second[1] : Tensor());
  return {mean,
          second[0],
          total_weight,
          centre,
          centre ? shift : Tensor(),
          centre ? data.x + shift : data.x};
}

}  // namespace samebits::detail

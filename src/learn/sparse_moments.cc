#include "learn/sparse_moments.h"

#include "ops/ops.h"
#include "runtime/values.h"

namespace samebits::detail {
namespace {

// A column whose variance is less than this share of its mean square is far from zero.
constexpr double kSlightVariance = 0.01;

Tensor weighted_sums(const Dataset& data, const Tensor& x) {
  return matmul(transpose(data.weight), x);
}

}  // namespace

Tensor with_entries(const Tensor& x, const Term& fills, const Term& factors, const Term& addends) {
  Tensors rows;
  for (const Term& each : {fills, factors, addends})
    rows.push_back(broadcast_to(as_tensor(each, x.dtype()), {1, x.shape()[1]}));
  return adjusted(x, evaluate({transpose(concatenate(rows, 0))})[0]);
}

Tensor entry_shares(const Tensor& x) {
  const Tensor each = ones({1, x.shape()[0]}, x.dtype());
  return evaluate(
      {matmul(each, with_entries(x, 1.0, 0.0, 1.0)) / static_cast<double>(each.size())})[0];
}

Tensor sparse_means(const Dataset& data) {
  const Tensor total = sum_along(data.weight, 0);
  if (!data.has_missing) return weighted_sums(data, data.x) / total;
  const Tensor present = total - weighted_sums(data, with_entries(data.x, 1.0, 0.0));
  // The two sums have different orders, so a column with no value leaves some rounding.
  const Tensor has_values = less(total * (64 * epsilon(total.dtype())), present);
  return where(has_values, weighted_sums(data, with_entries(data.x, 0.0, 1.0)) / present, 0.0);
}

ColumnMoments prepare_sparse(Dataset& data, const Tensor& mean, const Tensor& kept,
                             double total_weight, bool centre) {
  const auto mean_of = [&](const Tensor& x) {
    return evaluate({weighted_sums(data, x) / total_weight})[0];
  };
  const Tensor factors = kept ? kept : ones_like(mean);
  const Tensor level = mean * factors;
  const auto less_by = [&](const Tensor& shift) {
    return with_entries(data.x, level - shift, factors, -shift);
  };
  if (kept || data.has_missing) data.x = less_by(zeros_like(mean));
  ColumnMoments moments{.mean = mean, .total_weight = total_weight, .uncentred = data.x};

  Tensor squares = mean_of(square(data.x));
  Tensor rest = level;  // The mean of what is squared.
  const Tensor is_far = less(squares - square(level), kSlightVariance * squares);
  if (values_of(max(is_far))[0] > 0) {
    const Tensor chosen = is_far * equal(entry_shares(data.x), 1.0);
    // The second step removes the rounding of the first, so a constant column becomes exactly 0.
    const Tensor shift = evaluate({chosen * (level + mean_of(less_by(chosen * level)))})[0];
    const Tensor shifted = less_by(shift);
    squares = mean_of(square(shifted));
    rest = where(chosen, 0.0, level);
    if (centre) {
      data.x = shifted;
      moments.shift = shift;
    }
  }
  moments.spread = evaluate({sqrt(maximum(squares - square(rest), 0.0))})[0];
  return moments;
}

}  // namespace samebits::detail

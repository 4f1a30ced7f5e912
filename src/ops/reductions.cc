#include "ops/ops.h"

namespace samebits::detail {
namespace {

// Back ends never see a reduction without terms.
Tensor unless_empty(const Tensor& reduction, double identity) {
  const bool empty = reduction->operands[0].size() == 0;
  return empty ? full(reduction.dtype(), reduction.shape(), identity) : reduction;
}

Tensor over_all_axes(Tensor x, Tensor (*reduce)(const Tensor&, int)) {
  for (int axis = x.rank() - 1; axis >= 0; --axis) x = reduce(x, axis);
  return reshape(x, {});
}

}  // namespace

Tensor sum(const Tensor& x, int axis) { return unless_empty({Op::sum, {x}, {.axis = axis}}, 0); }

Tensor max(const Tensor& x, int axis) {
  return unless_empty({Op::max, {x}, {.axis = axis}}, -kInfinity);
}

Tensor min(const Tensor& x, int axis) { return -max(-x, axis); }

Tensor argmax(const Tensor& x, int axis) {
  const Tensor largest = if_nan(x, 1.0, equal(x, max(x, axis)));
  Shape along(x.rank(), 1);
  along[axis] = x.shape()[axis];
  return min(where(largest, reshape(arange(x.dtype(), along[axis]), along), kInfinity), axis);
}

Tensor dot(const Tensor& a, const Tensor& b, int axis) {
  return unless_empty(broadcast_apply(Op::dot, {a, b}, {.axis = axis}), 0);
}

// Softmax does not change under a shift, so the shift needs no derivative. That keeps derivatives
// of every order right at tied maxima.
Tensor softmax(const Tensor& x, int axis) {
  const Tensor powers = exp(x - stop_gradient(max(x, axis)));
  return powers / sum(powers, axis);
}

Tensor max(const Tensor& x) { return over_all_axes(x, max); }

Tensor matmul(const Tensor& a, const Tensor& b, Index leaf) {
  return unless_empty({Op::matmul, {a, b}, {.leaf = leaf}}, 0);
}

Tensor cholesky(const Tensor& a, double least_pivot) {
  return {Op::cholesky, {a}, {.values = {least_pivot}}};
}

Tensor solve_triangular(const Tensor& a, const Tensor& b, bool upper) {
  return {Op::solve, {a, b}, {.upper = upper}};
}

}  // namespace samebits::detail

namespace samebits {

Tensor sum(const Tensor& x) { return detail::over_all_axes(x, detail::sum); }

Tensor matmul(const Tensor& a, const Tensor& b) { return detail::matmul(a, b, detail::kLeaf); }

}  // namespace samebits

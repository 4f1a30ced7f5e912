#include <numeric>
#include <utility>

#include "graph/shape_rules.h"
#include "ops/ops.h"

namespace samebits::detail {

Tensor placeholder(DType dtype, Shape shape, int row_axis) {
  return stored({}, dtype, std::move(shape), row_axis);
}

Tensor stored(Buffer buffer, DType dtype, Shape shape, int row_axis) {
  return {
      Op::input,
      {},
      {.dtype = dtype, .shape = std::move(shape), .axis = row_axis, .buffer = std::move(buffer)}};
}

Tensor constant(DType dtype, Shape shape, std::vector<double> values) {
  return {
      Op::constant, {}, {.dtype = dtype, .shape = std::move(shape), .values = std::move(values)}};
}

Tensor full(DType dtype, const Shape& shape, double value) {
  return broadcast_to(constant(dtype, Shape(shape.size(), 1), {value}), shape);
}

Tensor arange(DType dtype, Index count) {
  std::vector<double> values(count);
  std::iota(values.begin(), values.end(), 0.0);
  return constant(dtype, {count}, std::move(values));
}

Tensor eye(DType dtype, Index size) { return one_hot(expand_dims(arange(dtype, size), 1), size); }

Tensor one_hot(const Tensor& classes, Index count) {
  return equal(classes, arange(classes.dtype(), count));
}

Tensor expand_dims(const Tensor& x, int axis) {
  if (axis < 0 || axis > x.rank()) reject("expand_dims", {x}, "there is no such axis");
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis, 1);
  return reshape(x, shape);
}

Tensor transpose(const Tensor& x, std::vector<int> order) {
  return {Op::transpose, {x}, {.order = std::move(order)}};
}

}  // namespace samebits::detail

namespace samebits {

using namespace detail;

Tensor reshape(const Tensor& x, Shape shape) {
  if (shape == x.shape()) return x;
  return {Op::reshape, {x}, {.shape = std::move(shape)}};
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  Shape padded = x.shape();
  if (padded.size() < shape.size()) padded.insert(padded.begin(), shape.size() - padded.size(), 1);
  Tensor aligned = reshape(x, padded);
  if (padded == shape) return aligned;
  return {Op::broadcast, {aligned}, {.shape = shape}};
}

Tensor transpose(const Tensor& x) {
  std::vector<int> order(x.rank());
  std::iota(order.rbegin(), order.rend(), 0);
  return transpose(x, std::move(order));
}

Tensor slice(const Tensor& x, int axis, Index start, Index stop) {
  return {Op::slice, {x}, {.axis = axis, .start = start, .stop = stop}};
}

Tensor concatenate(const Tensors& parts, int axis) {
  if (parts.empty()) reject("concatenate", {}, "there is nothing to join");
  return {Op::concatenate, parts, {.axis = axis}};
}

}  // namespace samebits

#include <algorithm>
#include <numeric>
#include <utility>

#include "graph/primitives.h"
#include "ops/gaps.h"
#include "ops/integers.h"
#include "ops/ops.h"

namespace samebits::detail {

int checked_axis(int axis, int rank) {
  if (axis < -rank || axis >= rank) demand(false, "there is no axis " + std::to_string(axis));
  return axis < 0 ? axis + rank : axis;
}

std::vector<int> checked_axes(const Axes& axes, int rank) {
  std::vector<int> list(rank);
  std::iota(list.begin(), list.end(), 0);
  if (const auto& given = axes.list()) list = *given;
  for (int& axis : list) axis = checked_axis(axis, rank);
  std::ranges::sort(list);
  demand(std::ranges::adjacent_find(list) == list.end(), "an axis is named twice");
  return list;
}

Tensor along_axis(const Tensor& vector, int axis, int rank) {
  Shape shape(rank, 1);
  shape[axis] = vector.size();
  return reshape(vector, shape);
}

Tensor swap_last_axes(const Tensor& x) {
  demand(x.rank() >= 2, "only a matrix can be transposed");
  std::vector<int> order = checked_axes({}, x.rank());
  std::swap(order.end()[-2], order.back());
  return transpose(x, order);
}

Tensor with_batch_in_axis(const Tensor& batch, int axis,
                          const std::function<Tensor(const Tensor&)>& function) {
  std::vector<int> there = checked_axes({}, batch.rank());
  std::vector<int> back = there;
  std::rotate(there.begin(), there.begin() + 1, there.begin() + axis + 1);
  std::rotate(back.begin(), back.begin() + axis, back.begin() + axis + 1);
  const Tensor moved = transpose(batch, there);
  Shape joined(batch.shape().begin() + 1, batch.shape().end());
  joined[axis] *= batch.shape()[0];
  return transpose(reshape(function(reshape(moved, joined)), moved.shape()), back);
}

}  // namespace samebits::detail

namespace samebits {

using namespace detail;

namespace {

// Copies of the whole axis if `new_axis` is that axis, and of each element if it is the next.
Tensor multiply_axis(const Tensor& x, int axis, int new_axis, Index count) {
  demand(count >= 0, "a count is negative");
  if (count == 1) return x;
  const Tensor unit = expand_dims(x, new_axis);
  Shape shape = unit.shape();
  shape[new_axis] = count;
  const Tensor copies = broadcast_to(unit, shape);
  shape = x.shape();
  shape[axis] *= count;
  return reshape(copies, shape);
}

}  // namespace

Tensor copy(const Tensor& x) { return {Op::copy, {x}}; }

Tensor astype(const Tensor& x, DType dtype) {
  return operation("astype", {x}, [&] {
    if (x.dtype() == dtype) return x;
    demand(!is_complex(dtype), kNotComplex);
    const Tensor plain = converted(x, dtype);
    const Tensor gaps = is_integer(x.dtype()) && is_float(dtype) ? gaps_of(x, dtype) : Tensor();
    return gaps ? plain + gaps : plain;
  });
}

Tensor reshape(const Tensor& x, Shape shape) {
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    const Index others = fault_of(shape).empty() ? element_count(shape) : 0;
    *open = others > 0 && x.size() % others == 0 ? x.size() / others : -1;
    if (*open < 0) reject("reshape", {x}, "it cannot take the shape " + shape_text(shape));
  }
  if (shape == x.shape()) return x;
  return {Op::reshape, {x}, {.shape = std::move(shape)}};
}

Tensor expand_dims(const Tensor& x, int axis) {
  return operation("expand_dims", {x}, [&] {
    Shape shape = x.shape();
    shape.insert(shape.begin() + checked_axis(axis, x.rank() + 1), 1);
    return reshape(x, shape);
  });
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  if (shape == x.shape()) return x;
  return operation("broadcast_to", {x}, [&] {
    Shape padded = x.shape();
    if (padded.size() < shape.size())
      padded.insert(padded.begin(), shape.size() - padded.size(), 1);
    const Tensor aligned = reshape(x, padded);
    return padded == shape ? aligned : Tensor(Op::broadcast, {aligned}, {.shape = shape});
  });
}

Tensor transpose(const Tensor& x, const Axes& order) {
  return operation("transpose", {x}, [&] {
    std::vector<int> axes = checked_axes({}, x.rank());
    std::ranges::reverse(axes);
    if (const auto& given = order.list()) axes = *given;
    for (int& axis : axes) axis = checked_axis(axis, x.rank());
    return Tensor(Op::transpose, {x}, {.order = std::move(axes)});
  });
}

Tensor flip(const Tensor& x, const Axes& axes) {
  return operation("flip", {x}, [&] {
    Subscripts subscripts(x.rank(), Slice{});
    for (const int axis : checked_axes(axes, x.rank())) subscripts[axis] = Slice{.step = -1};
    return get(x, subscripts);
  });
}

Tensor tile(const Tensor& x, const Shape& counts) {
  return operation("tile", {x}, [&] {
    Tensor result = x;
    while (result.rank() < std::ssize(counts)) result = expand_dims(result, 0);
    int axis = result.rank() - static_cast<int>(counts.size());
    for (const Index count : counts) {
      result = multiply_axis(result, axis, axis, count);
      ++axis;
    }
    return result;
  });
}

Tensor repeat(const Tensor& x, Index count, int axis) {
  return operation("repeat", {x}, [&] {
    const int own = checked_axis(axis, x.rank());
    return multiply_axis(x, own, own + 1, count);
  });
}

Tensor pad(const Tensor& x, const std::vector<std::pair<Index, Index>>& widths, double value) {
  return operation("pad", {x}, [&] {
    demand(std::ssize(widths) == x.rank(), "it needs two widths for each axis");
    Tensor result = x;
    for (int axis = x.rank() - 1; axis >= 0; --axis) {
      const auto margin = [&](Index width) {
        demand(width >= 0, "a width is negative");
        Shape shape = result.shape();
        shape[axis] = width;
        return full(shape, value, x.dtype());
      };
      const auto [before, after] = widths[axis];
      if (before != 0 || after != 0)
        result = concatenate({margin(before), result, margin(after)}, axis);
    }
    return result;
  });
}

Tensor concatenate(const Tensors& parts, int axis) {
  return operation("concatenate", parts, [&] {
    demand(!parts.empty(), "there is nothing to join");
    return Tensor(Op::concatenate, parts, {.axis = checked_axis(axis, parts[0].rank())});
  });
}

Tensors split(const Tensor& x, Index equal_parts, int axis) {
  return operation("split", {x}, [&] {
    const Index extent = x.shape()[checked_axis(axis, x.rank())];
    demand(equal_parts > 0 && extent % equal_parts == 0,
           "the axis does not have " + std::to_string(equal_parts) + " equal parts");
    std::vector<Index> positions;
    for (Index i = 1; i < equal_parts; ++i) positions.push_back(i * (extent / equal_parts));
    return split_at(x, positions, axis);
  });
}

Tensors split_at(const Tensor& x, const std::vector<Index>& positions, int axis) {
  return operation("split_at", {x}, [&] {
    Tensors parts;
    Index start = 0;
    for (const Index position : positions)
      parts.push_back(slice(x, axis, std::exchange(start, position), position));
    parts.push_back(slice(x, axis, start, x.shape()[checked_axis(axis, x.rank())]));
    return parts;
  });
}

}  // namespace samebits

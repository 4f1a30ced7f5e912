#include <fmt/core.h>

#include <algorithm>

#include "graph/primitives.h"
#include "ops/gaps.h"
#include "ops/integers.h"
#include "ops/ops.h"

namespace samebits::detail {
namespace {

Tensor indices_for(const Tensor& x, const Tensor& indices, int axis) {
  const Tensor aligned = indices.rank() == 1 ? along_axis(indices, axis, x.rank()) : indices;
  Shape shape = x.shape();
  shape[axis] = aligned.shape()[axis];
  return broadcast_to(aligned, shape);
}

void check_index(Index index, Index extent) {
  if (index >= -extent && index < extent) return;
  demand(false, fmt::format("the index {} is outside an axis of {}", index, extent));
}

// Those that are known already.
void check_indices(const Tensor& indices, Index extent) {
  if (indices->op != Op::constant) return;
  std::vector<double> values = indices->attributes.values;
  if (indices->in_memory()) {
    values.resize(indices.size());
    widen(moved_to(nullptr, indices->attributes.buffer).address, indices.dtype(), values);
  }
  for (const double value : values) check_index(convert_number<Index>(value), extent);
}

// The positions that a subscript picks along its axis.
struct Run {
  Index first = 0, step = 1, count = 1;
  bool keeps_axis;

  Run(const Subscript& subscript, Index extent)
      : keeps_axis(std::holds_alternative<Slice>(subscript.value())) {
    if (!keeps_axis) {
      const Index index = std::get<Index>(subscript.value());
      check_index(index, extent);
      first = index < 0 ? index + extent : index;
      return;
    }
    const auto& cut = std::get<Slice>(subscript.value());
    demand(cut.step != 0, "a slice's step is 0");
    step = std::clamp(cut.step, -extent - 1, extent + 1);
    const Index low = step > 0 ? 0 : -1;
    const Index high = extent + low;
    const auto place = [&](const std::optional<Index>& given, Index otherwise) {
      return given ? std::clamp(*given < 0 ? *given + extent : *given, low, high) : otherwise;
    };
    first = place(cut.start, step > 0 ? low : high);
    const Index length = place(cut.stop, step > 0 ? high : low) - first;
    count = std::max<Index>(0, ceil_div(step > 0 ? length : -length, std::abs(step)));
  }

  [[nodiscard]] bool is_whole(Index extent) const { return step == 1 && count == extent; }
};

std::vector<Run> runs_of(const Tensor& x, const Subscripts& subscripts) {
  demand(std::ssize(subscripts) <= x.rank(), "there are more subscripts than axes");
  std::vector<Run> runs;
  runs.reserve(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    runs.emplace_back(axis < std::ssize(subscripts) ? subscripts[axis] : Slice{}, x.shape()[axis]);
  }
  return runs;
}

Shape shape_of_runs(const std::vector<Run>& runs, bool all_axes) {
  Shape shape;
  for (const Run& run : runs) {
    if (run.keeps_axis || all_axes) shape.push_back(run.count);
  }
  return shape;
}

}  // namespace

Tensor gather(const Tensor& x, const Tensor& indices, int axis, double fill) {
  return {Op::gather, {x, indices_for(x, indices, axis)}, {.axis = axis, .values = {fill}}};
}

Tensor scatter(const Tensor& terms, const Tensor& indices, int axis, Index extent) {
  Shape shape = terms.shape();
  shape[axis] = extent;
  return {Op::scatter,
          {zeros(shape, terms.dtype()), indices_for(terms, indices, axis), terms},
          {.axis = axis}};
}

Tensor strided(const Tensor& x, Shape shape, Shape strides, Index start) {
  return {
      Op::strided, {x}, {.shape = std::move(shape), .start = start, .strides = std::move(strides)}};
}

Tensor index_vector(const std::vector<Index>& indices) {
  return copy_in(std::as_bytes(std::span(indices)), DType::i64, {std::ssize(indices)});
}

Tensor indicators(const Tensor& classes, Index count) {
  return equal(classes, arange(static_cast<double>(count), classes.dtype()));
}

}  // namespace samebits::detail

namespace samebits {

using namespace detail;

Tensor get(const Tensor& x, const Subscripts& subscripts) {
  return operation("get", {x}, [&] {
    const std::vector<Run> runs = runs_of(x, subscripts);
    Tensor result = x;
    for (int axis = 0; axis < x.rank(); ++axis) {
      const Run& run = runs[axis];
      if (run.is_whole(x.shape()[axis])) continue;
      if (run.step == 1) {
        result = slice(result, axis, run.first, run.first + run.count);
        continue;
      }
      std::vector<Index> indices(run.count);
      for (Index i = 0; i < run.count; ++i) indices[i] = run.first + (i * run.step);
      result = gather(result, index_vector(indices), axis, 0);
    }
    return reshape(result, shape_of_runs(runs, false));
  });
}

// From the last axis on, the new part grows by the old elements beside it, until it is the whole.
Tensor set(const Tensor& x, const Subscripts& subscripts, const Term& value) {
  return operation("set", tensors_among({x, value}), [&] {
    const std::vector<Run> runs = runs_of(x, subscripts);
    Tensor part = broadcast_to(as_tensor(value, x.dtype()), shape_of_runs(runs, false));
    demand(part.dtype() == x.dtype(), kSameDType);
    part = reshape(part, shape_of_runs(runs, true));
    for (int axis = x.rank() - 1; axis >= 0; --axis) {
      const Run& run = runs[axis];
      const Index extent = x.shape()[axis];
      if (run.is_whole(extent)) continue;
      Shape shape = part.shape();
      shape[axis] = extent;
      const auto earlier = std::min<std::size_t>(axis, subscripts.size());
      const Tensor old = reshape(get(x, {subscripts.begin(), subscripts.begin() + earlier}), shape);
      if (run.step == 1) {
        part = concatenate(
            {slice(old, axis, 0, run.first), part, slice(old, axis, run.first + run.count, extent)},
            axis);
        continue;
      }
      std::vector<Index> sources(extent);
      for (Index i = 0; i < extent; ++i) sources[i] = i;
      for (Index i = 0; i < run.count; ++i) sources[run.first + (i * run.step)] = extent + i;
      part = gather(concatenate({old, part}, axis), index_vector(sources), axis, 0);
    }
    return part;
  });
}

Tensor slice(const Tensor& x, int axis, Index start, Index stop) {
  return operation("slice", {x}, [&] {
    return Tensor(Op::slice, {x},
                  {.axis = checked_axis(axis, x.rank()), .start = start, .stop = stop});
  });
}

Tensor take(const Tensor& x, const Tensor& indices, int axis) {
  return operation("take", {x, indices}, [&] {
    const int own = checked_axis(axis, x.rank());
    const Tensor flat = reshape(as_indices(indices), {indices.size()});
    check_indices(indices, x.shape()[own]);
    Shape shape = x.shape();
    shape.insert(shape.erase(shape.begin() + own), indices.shape().begin(), indices.shape().end());
    const bool is_checked = indices->op == Op::constant && is_integer(x.dtype());
    return reshape(gather(x, flat, own, is_checked ? 0 : missing_value(x.dtype())), shape);
  });
}

Tensor take(const Tensor& x, const std::vector<Index>& indices, int axis) {
  return take(x, index_vector(indices), axis);
}

Tensors unstack(const Tensor& x, int axis) {
  return operation("unstack", {x}, [&] {
    const int own = checked_axis(axis, x.rank());
    Shape shape = x.shape();
    shape.erase(shape.begin() + own);
    Tensors parts(x.shape()[own]);
    for (Index i = 0; i < std::ssize(parts); ++i)
      parts[i] = reshape(slice(x, own, i, i + 1), shape);
    return parts;
  });
}

Tensor stack(const Tensors& parts, int axis) {
  return operation("stack", parts, [&] {
    Tensors rows = parts;
    for (Tensor& row : rows) row = expand_dims(row, axis);
    return concatenate(rows, axis);
  });
}

Tensor one_hot(const Tensor& classes, Index count, DType dtype) {
  return operation("one_hot", {classes}, [&] {
    demand(count >= 0, "the count is negative");
    return astype(indicators(expand_dims(astype(classes, DType::f64), -1), count), dtype);
  });
}

}  // namespace samebits

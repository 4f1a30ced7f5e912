// Reading and replacing parts of a tensor whose places are themselves tensors.
#include <algorithm>

#include "graph/primitives.h"
#include "ops/integers.h"
#include "ops/ops.h"

namespace samebits {

using namespace detail;

namespace {

Tensor update_rows(std::string_view name, Op op, const Tensor& x, const Tensor& indices, int axis,
                   const Term& values) {
  return operation(name, tensors_among({x, indices, values}), [&] {
    const int own = checked_axis(axis, x.rank());
    const Tensor flat = reshape(as_indices(indices), {indices.size()});
    Shape given = x.shape();
    given.insert(given.erase(given.begin() + own), indices.shape().begin(), indices.shape().end());
    const Tensor terms = as_exact_tensor(values, x.dtype());
    if (common_shape(terms.shape(), given) != given)
      demand(false, "the values do not broadcast to the shape " + shape_text(given));
    Shape shape = x.shape();
    shape[own] = flat.size();
    return Tensor(op,
                  {x, broadcast_to(along_axis(flat, own, x.rank()), shape),
                   reshape(broadcast_to(terms, given), shape)},
                  {.axis = own});
  });
}

// A box inside a tensor. The axes from the first that it cuts to the last are taken as one, so that
// a single gather or scatter reaches its elements and no others.
class Box {
 public:
  Box(const Shape& whole, const Tensors& starts, const Shape& sizes) {
    const auto rank = static_cast<int>(whole.size());
    demand(std::ssize(starts) == rank && std::ssize(sizes) == rank,
           "it needs a start and a size for each axis");
    int end = 0;
    for (int axis = rank - 1; axis >= 0; --axis) {
      demand(starts[axis].rank() == 0, "each start is one integer");
      demand(sizes[axis] >= 0 && sizes[axis] <= whole[axis], "the part does not fit inside it");
      const Tensor start = as_indices(starts[axis]);
      if (sizes[axis] != whole[axis]) {
        axis_ = axis;
        end = std::max(end, axis + 1);
      }
      starts_.insert(starts_.begin(), start);
    }
    if (is_whole()) return;
    whole_ = joined(whole, end);
    indices_ = broadcast_to(along_axis(places(whole, sizes, end), axis_, rank - (end - axis_ - 1)),
                            joined(sizes, end));
  }

  [[nodiscard]] Tensor read(const Tensor& x) const {
    return is_whole() ? x : gather(reshape(x, whole_), indices_, axis_, 0);
  }

  // `upper` tells the derivative that no index repeats.
  [[nodiscard]] Tensor write(const Tensor& x, const Tensor& part) const {
    if (is_whole()) return part;
    return {Op::scatter_set,
            {reshape(x, whole_), indices_, reshape(part, indices_.shape())},
            {.axis = axis_, .upper = true}};
  }

 private:
  [[nodiscard]] bool is_whole() const { return axis_ == kNoAxis; }

  [[nodiscard]] Shape joined(Shape shape, int end) const {
    shape[axis_] = element_count({shape.begin() + axis_, shape.begin() + end});
    shape.erase(shape.begin() + axis_ + 1, shape.begin() + end);
    return shape;
  }

  // Along the joined axis.
  [[nodiscard]] Tensor places(const Shape& whole, const Shape& sizes, int end) const {
    Tensor all;
    for (int axis = axis_; axis < end; ++axis) {
      const auto extent = static_cast<double>(whole[axis]);
      const auto size = static_cast<double>(sizes[axis]);
      const Tensor& given = starts_[axis];
      const Tensor from_front = where(broadcast_apply(Op::less, {given, 0}), given + extent, given);
      Tensor line = clip(from_front, 0, extent - size);
      if (size != 1) line = line + arange(size, DType::i64);
      all = all ? expand_dims(all * extent, 1) + line : line;
      all = reshape(all, {all.size()});
    }
    return all;
  }

  int axis_ = kNoAxis;
  Tensors starts_;
  Shape whole_;
  Tensor indices_;
};

Tensors followed_by(Tensors operands, const Tensors& starts) {
  operands.insert(operands.end(), starts.begin(), starts.end());
  return operands;
}

}  // namespace

At at(const Tensor& x, const Tensor& indices, int axis) { return {x, indices, axis}; }

Tensor At::set(const Term& values) const {
  return update_rows("at.set", Op::scatter_set, x_, indices_, axis_, values);
}
Tensor At::add(const Term& values) const {
  return update_rows("at.add", Op::scatter, x_, indices_, axis_, values);
}
Tensor At::multiply(const Term& values) const {
  return update_rows("at.multiply", Op::scatter_multiply, x_, indices_, axis_, values);
}
Tensor At::min(const Term& values) const {
  return update_rows("at.min", Op::scatter_min, x_, indices_, axis_, values);
}
Tensor At::max(const Term& values) const {
  return update_rows("at.max", Op::scatter_max, x_, indices_, axis_, values);
}

Tensor dynamic_slice(const Tensor& x, const Tensors& starts, const Shape& sizes) {
  return operation("dynamic_slice", followed_by({x}, starts),
                   [&] { return reshape(Box(x.shape(), starts, sizes).read(x), sizes); });
}

Tensor dynamic_update_slice(const Tensor& x, const Tensor& part, const Tensors& starts) {
  return operation("dynamic_update_slice", followed_by({x, part}, starts), [&] {
    demand(part.dtype() == x.dtype(), kSameDType);
    return reshape(Box(x.shape(), starts, part.shape()).write(x, part), x.shape());
  });
}

}  // namespace samebits

#include <algorithm>
#include <ranges>

#include "graph/primitives.h"
#include "ops/corners.h"
#include "ops/integers.h"
#include "ops/ops.h"

namespace samebits::detail {

Tensor unless_empty(const Tensor& reduction, double identity) {
  const bool no_terms = reduction->operands[0].size() == 0;
  return no_terms ? full(reduction.shape(), identity, reduction.dtype()) : reduction;
}

Tensor sum_along(const Tensor& x, int axis) {
  return unless_empty({Op::sum, {x}, {.axis = axis}}, 0);
}

Tensor max_along(const Tensor& x, int axis) {
  return unless_empty({Op::max, {x}, {.axis = axis}}, is_unsigned(x.dtype()) ? 0 : -kInfinity);
}

Tensor min_along(const Tensor& x, int axis) {
  return in_reverse_order(max_along(in_reverse_order(x), axis));
}

Tensor argmax_along(const Tensor& x, int axis) { return astype(argmax(x, axis, true), x.dtype()); }

// Last axis first, so that rows come last and can be tiled.
Tensor sum_to(Tensor g, const Shape& shape) {
  for (int axis = g.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != g.shape()[axis]) g = sum_along(g, axis);
  }
  return g;
}

Tensor share_among_maxima(const Tensor& largest, const Tensor& cotangent, int operand) {
  const Tensor is_largest = equal(largest->operands[operand], largest);
  return where(is_largest, cotangent / sum_to(is_largest, largest.shape()), 0);
}

Tensor dot_along(const Tensor& a, const Tensor& b, int axis) {
  return unless_empty(broadcast_apply(Op::dot, {a, b}, {.axis = axis}), 0);
}

}  // namespace samebits::detail

namespace samebits {

using namespace detail;

namespace {

// The axes that a public reduction runs over. Its parts keep them, with extent 1.
class Over {
 public:
  Over(const Tensor& x, const Axes& axes) : axes_(checked_axes(axes, x.rank())) {
    demand(!is_complex(x.dtype()), kNotComplex);
    for (const int axis : axes_) count_ *= x.shape()[axis];
  }

  [[nodiscard]] const std::vector<int>& axes() const { return axes_; }
  [[nodiscard]] Index count() const { return count_; }
  void need_terms() const { demand(count_ > 0, "there are no elements to choose from"); }

  [[nodiscard]] Tensor sum(const Tensor& x) const { return last_axis_first(x, sum_along); }
  [[nodiscard]] Tensor max(const Tensor& x) const { return last_axis_first(x, max_along); }

  [[nodiscard]] Tensor without_axes(const Tensor& kept) const {
    Shape shape = kept.shape();
    for (const int axis : std::views::reverse(axes_)) shape.erase(shape.begin() + axis);
    return reshape(kept, shape);
  }

 private:
  [[nodiscard]] Tensor last_axis_first(Tensor x, Tensor (*reduce)(const Tensor&, int)) const {
    for (const int axis : std::views::reverse(axes_)) x = reduce(x, axis);
    return x;
  }

  std::vector<int> axes_;
  Index count_ = 1;
};

template <class Body>
Tensor any_reduction(std::string_view name, const Tensor& x, const Axes& axes, bool keepdims,
                     const Body& body) {
  return operation(name, {x}, [&] {
    const Over over(x, axes);
    const Tensor kept = body(over);
    return keepdims ? kept : over.without_axes(kept);
  });
}

// One that takes floats alone.
template <class Body>
Tensor reduction(std::string_view name, const Tensor& x, const Axes& axes, bool keepdims,
                 const Body& body) {
  return any_reduction(name, x, axes, keepdims, [&](const Over& over) {
    demand(is_float(x.dtype()), kOnlyFloats);
    return body(over);
  });
}

// Where a square could overflow or underflow, the elements are first scaled by a power of two.
// A derivative through that scale would meet its square.
Tensor l2_norm(const Tensor& x, const Over& over) {
  const bool wide = x.dtype() == DType::f64;
  const double far = wide ? 0x1p400 : 0x1p46;
  const double back = wide ? 0x1p650 : 0x1p94;
  const Tensor largest = over.max(abs(x));
  const Tensor scale = where(less(far, largest), 1 / back, where(less(largest, 1 / far), back, 1));
  const Tensor squares = over.sum(square(x * scale));
  return with_derivative(sqrt(squares) / scale, {x}, [](const Tensor& norm, const Tensor& g, int) {
    return pull_through_norm(norm, g, norm->operands[1]);
  });
}

}  // namespace

Tensor sum(const Tensor& x, const Axes& axes, bool keepdims) {
  return any_reduction("sum", x, axes, keepdims, [&](const Over& over) { return over.sum(x); });
}

Tensor mean(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduction("mean", x, axes, keepdims, [&](const Over& over) {
    return over.sum(x) / static_cast<double>(over.count());
  });
}

Tensor max(const Tensor& x, const Axes& axes, bool keepdims) {
  return any_reduction("max", x, axes, keepdims, [&](const Over& over) {
    over.need_terms();
    if (over.axes().size() < 2) return over.max(x);
    // Axis by axis, ties would not share the derivative equally.
    return with_derivative(over.max(x), {x}, share_among_maxima);
  });
}

Tensor min(const Tensor& x, const Axes& axes, bool keepdims) {
  return operation("min", {x},
                   [&] { return in_reverse_order(max(in_reverse_order(x), axes, keepdims)); });
}

Tensor argmax(const Tensor& x, const Axes& axes, bool keepdims) {
  return any_reduction("argmax", x, axes, keepdims, [&](const Over& over) {
    over.need_terms();
    Shape shape(x.rank(), 1);
    for (const int axis : over.axes()) shape[axis] = x.shape()[axis];
    // Where it holds every position, the operand's own dtype saves a conversion of each element.
    const DType dtype =
        x.dtype() == DType::f32 && over.count() <= 1 << 24 ? DType::f32 : DType::f64;
    const Tensor positions = reshape(arange(static_cast<double>(over.count()), dtype), shape);
    const Tensor at_top = broadcast_apply(Op::equal, {x, over.max(x)});
    const Tensor largest = astype(is_float(x.dtype()) ? if_nan(x, 1, at_top) : at_top, dtype);
    return astype(-over.max(where(largest, -positions, -kInfinity)), DType::i64);
  });
}

// These two do not change under a shift, so the shift needs no derivative. That keeps derivatives
// of every order right at tied maxima.
Tensor logsumexp(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduction("logsumexp", x, axes, keepdims, [&](const Over& over) {
    const Tensor top = stop_gradient(over.max(x));
    const Tensor shift = where(less(abs(top), kInfinity), top, 0);
    // Where every term is -inf the total is 0, and the logarithm's slope would be infinite.
    const Tensor is_impossible = equal(top, -kInfinity);
    return log(over.sum(exp(as_logits(x) - shift)) + is_impossible) +
           where(is_impossible, top, shift);
  });
}

Tensor softmax(const Tensor& x, int axis) {
  return reduction("softmax", x, axis, true, [&](const Over& over) {
    const Tensor powers = exp(as_logits(x) - stop_gradient(over.max(x)));
    return powers / over.sum(powers);
  });
}

Tensor vector_norm(const Tensor& x, const Axes& axes, bool keepdims, int order) {
  return reduction("vector_norm", x, axes, keepdims, [&](const Over& over) {
    demand(order == 1 || order == 2, "the order is 1 or 2");
    return order == 1 ? over.sum(abs(x)) : l2_norm(x, over);
  });
}

Tensor squared_norm(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduction("squared_norm", x, axes, keepdims,
                   [&](const Over& over) { return over.sum(square(x)); });
}

Tensor clip_by_norm(const Tensor& x, double most, const Axes& axes) {
  return reduction("clip_by_norm", x, axes, true, [&](const Over& over) {
    demand(most >= 0, "the norm to clip at is 0 or more");
    const Tensor norm = l2_norm(x, over);
    const Tensor too_long = less(most, norm);
    return x / where(too_long, norm, 1) * where(too_long, most, 1);
  });
}

}  // namespace samebits

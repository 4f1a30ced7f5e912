// Operations on bits, and division with a remainder.
#include "ops/integers.h"

#include <fmt/core.h>

#include <cmath>

#include "graph/primitives.h"

namespace samebits::detail {

bool can_hold(DType dtype, double number) {
  if (!is_integer(dtype)) return true;
  return with_real_type(dtype, [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    return number == std::trunc(number) && number >= static_cast<double>(Limits::min()) &&
           number < std::ldexp(1.0, Limits::digits);
  });
}

Tensor as_exact_tensor(const Term& term, DType dtype) {
  const auto* const number = std::get_if<double>(&term.value());
  if (number != nullptr && !can_hold(dtype, *number)) {
    demand(false, fmt::format("{} cannot hold the number {}, so convert the tensor with astype",
                              to_string(dtype), *number));
  }
  return as_tensor(term, dtype);
}

bool are_integers(const std::vector<Term>& terms) {
  for (const Term& term : terms) {
    if (const auto* const tensor = std::get_if<Tensor>(&term.value()))
      return *tensor && is_integer(tensor->dtype());
  }
  return false;
}

Tensor converted(const Tensor& x, DType dtype) {
  return x.dtype() == dtype ? x : Tensor(Op::convert, {x}, {.dtype = dtype});
}

// The least integer has no negative.
Tensor in_reverse_order(const Tensor& x) { return is_integer(x.dtype()) ? invert(x) : -x; }

Tensor as_indices(const Tensor& indices) {
  const DType dtype = indices.dtype();
  demand(is_integer(dtype) && dtype != DType::boolean,
         "indices are i64 or i32 or other integers, and astype converts to them");
  // The largest would wrap, and then count from the end.
  return converted(dtype == DType::u64 ? minimum(indices, 0x1p62) : indices, DType::i64);
}

Tensor positions_along(const Shape& shape, int axis) {
  const Tensor line = arange(static_cast<double>(shape[axis]), DType::i64);
  return broadcast_to(along_axis(line, axis, static_cast<int>(shape.size())), shape);
}

}  // namespace samebits::detail

namespace samebits {

using namespace detail;

namespace {

// A division that drops the fraction, and what it takes to round down instead.
struct Division {
  Division(const Term& dividend, const Term& divisor)
      : rest(broadcast_apply(Op::remainder, {dividend, divisor})),
        a(rest->operands[0]),
        b(rest->operands[1]),
        is_negative(broadcast_apply(Op::less, {b, 0})),
        is_rounded_up(broadcast_apply(
            Op::less, {where(is_negative, 0, rest), where(is_negative, rest, 0)})) {}

  Tensor rest, a, b;
  Tensor is_negative;    // Of the divisor.
  Tensor is_rounded_up;  // Then the rest and the divisor have opposite signs.
};

Tensor bitwise(std::string_view name, Op op, const Term& a, const Term& b) {
  return operation(name, tensors_among({a, b}), [&] { return broadcast_apply(op, {a, b}); });
}

}  // namespace

// For floats, a / b may round up to a whole number. Without the rest, it is within rounding of one.
Tensor floor_divide(const Term& a, const Term& b) {
  return operation("floor_divide", tensors_among({a, b}), [&] {
    const Division d(a, b);
    if (is_integer(d.b.dtype()))
      return where(d.b, broadcast_apply(Op::divide, {d.a, d.b}) - d.is_rounded_up, 0);
    const Tensor nearly = ((d.a - d.rest) / d.b) - d.is_rounded_up;
    const Tensor below = floor(nearly);
    const Tensor zero = where(less(d.b / d.a, 0), -0.0, 0.0);
    const Tensor whole = where(nearly, below + less(0.5, nearly - below), zero);
    return stop_gradient(where(d.b, whole, d.a / d.b));
  });
}

Tensor remainder(const Term& a, const Term& b) {
  return operation("remainder", tensors_among({a, b}), [&] {
    const Division d(a, b);
    const Tensor rest = d.rest + where(d.is_rounded_up, d.b, 0);
    if (is_integer(d.b.dtype())) return where(d.b, rest, 0);
    return varying_as(where(rest, rest, where(d.is_negative, -0.0, 0.0)), rest);
  });
}

Tensor bitwise_and(const Term& a, const Term& b) {
  return bitwise("bitwise_and", Op::bit_and, a, b);
}
Tensor bitwise_or(const Term& a, const Term& b) { return bitwise("bitwise_or", Op::bit_or, a, b); }
Tensor bitwise_xor(const Term& a, const Term& b) {
  return bitwise("bitwise_xor", Op::bit_xor, a, b);
}
Tensor left_shift(const Term& a, const Term& b) {
  return bitwise("left_shift", Op::shift_left, a, b);
}
Tensor right_shift(const Term& a, const Term& b) {
  return bitwise("right_shift", Op::shift_right, a, b);
}

// An infinity saturates, to the number that has every bit set.
Tensor invert(const Tensor& x) {
  return operation("invert", {x}, [&] {
    return bitwise_xor(x, full({}, is_unsigned(x.dtype()) ? kInfinity : -1, x.dtype()));
  });
}

Tensor bitcast(const Tensor& x, DType dtype) {
  return operation("bitcast", {x}, [&] {
    if (x.dtype() == dtype) return x;
    const Tensor bits = is_float(x.dtype()) ? Tensor(Op::canonical, {x}) : x;
    return Tensor(Op::bitcast, {bits}, {.dtype = dtype});
  });
}

}  // namespace samebits

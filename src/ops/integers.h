// What the operations on integers share.
#pragma once

#include "ops/ops.h"

namespace samebits::detail {

/// Whether a dtype has this very number, or for floats one near it.
bool can_hold(DType dtype, double number);

/// As `as_tensor`, but a number that the dtype cannot hold is a mistake.
Tensor as_exact_tensor(const Term& term, DType dtype);

/// Whether the first tensor among them is of an integer dtype, or of bool.
bool are_integers(const std::vector<Term>& terms);

/// As `astype`, but the gaps that `take` left in integers are plain numbers.
Tensor converted(const Tensor& x, DType dtype);

/// Larger where `x` is smaller, in any dtype. It is its own inverse.
Tensor in_reverse_order(const Tensor& x);

/// Integers of any dtype, as the i64 that `gather` and `scatter` take.
Tensor as_indices(const Tensor& indices);

/// 0, 1, 2 and so on along `axis`, as i64 of this shape.
Tensor positions_along(const Shape& shape, int axis);

}  // namespace samebits::detail

// The elements that `take` could not find, since an index that was not yet known is out of range.
#pragma once

#include "graph/tensor.h"

namespace samebits::detail {

/// What stands in their place: NaN, or the integer furthest from 0, which as an index is the least
/// likely to be in range.
double missing_value(DType dtype);

/// A tensor of `dtype` that is NaN at those elements of `x`, and otherwise 0. They are followed
/// through the operations that only move them. The empty handle if there can be none.
Tensor gaps_of(const Tensor& x, DType dtype);

}  // namespace samebits::detail

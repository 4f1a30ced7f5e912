#pragma once

#include "graph/tensor.h"

namespace samebits::detail {

/// The shape that `op` gives. Throws, naming the operation and its operands, if they do not suit
/// it.
Shape result_shape(Op op, const Tensors& operands, const Attributes& attributes);

DType result_dtype(Op op, const Tensors& operands, const Attributes& attributes);

}  // namespace samebits::detail

#pragma once

#include "graph/tensor.h"

namespace samebits::detail {

/// The shape that `op` gives. Throws, naming the operation and its operands, if they do not suit
/// it.
Shape result_shape(Op op, const Tensors& operands, const Attributes& attributes);

/// Throws the error for operands that do not suit the operation `name`.
[[noreturn]] void reject(std::string_view name, const Tensors& operands, std::string_view cause);

}  // namespace samebits::detail

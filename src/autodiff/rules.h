#pragma once

#include "graph/tensor.h"

namespace samebits::detail {

/// The derivative rules of the primitives, as one `DerivativeRule`.
Tensor pull_back(const Tensor& result, const Tensor& cotangent, int operand);

}  // namespace samebits::detail

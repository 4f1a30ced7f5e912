#pragma once

#include "graph/tensor.h"

namespace samebits::detail {

/// The derivative rules of the primitives, as one `DerivativeRule`. Each is linear in the
/// cotangent, by operations whose own rules do not read it. `slice` and `concatenate` need none.
Tensor derivative_rule(const Tensor& result, const Tensor& cotangent, int operand);

// Its parts, for the primitives of each family.
Tensor special_function_rule(const Tensor& result, const Tensor& cotangent, int operand);
Tensor sequence_rule(const Tensor& result, const Tensor& cotangent, int operand);
Tensor factorisation_rule(const Tensor& result, const Tensor& cotangent, int operand);

}  // namespace samebits::detail

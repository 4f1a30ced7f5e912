#pragma once

#include "graph/tensor.h"

namespace samebits::detail {

/// The product of `cotangent` with the Jacobian of `output`, for each tensor of `wrt`. These may be
/// any nodes of the graph. The results are graphs, so they can be differentiated again.
Tensors vjp(const Tensor& output, const Tensor& cotangent, const Tensors& wrt);

/// The gradients of the sum of `output`'s elements.
Tensors grad(const Tensor& output, const Tensors& wrt);

}  // namespace samebits::detail

// Derivatives of graphs, by any of their nodes. The results are graphs, so they can be
// differentiated again. An empty handle among the given vectors stands for zeros.
#pragma once

#include "graph/tensor.h"

namespace samebits::detail {

/// The product of `cotangents` with the Jacobian of `outputs`, for each tensor of `wrt`.
Tensors pull_back(const Tensors& outputs, const Tensors& cotangents, const Tensors& wrt);

/// The product of the Jacobian of each of `outputs` with `tangents`.
Tensors push_forward(const Tensors& outputs, const Tensors& wrt, const Tensors& tangents);

/// The gradients of the sum of `output`'s elements. It is for the library's own losses, which keep
/// their slopes finite themselves: unlike the two above, it adds no `Guards`.
Tensors gradients(const Tensor& output, const Tensors& wrt);

}  // namespace samebits::detail

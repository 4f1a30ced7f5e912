#pragma once

#include <string>

#include "graph/tensor.h"

namespace samebits::detail {

/// Names something in the graph for which a GPU has no kernel. It is empty if there is nothing.
std::string lacking_on_gpu(const Tensors& outputs);

}  // namespace samebits::detail

// Compiling a small graph takes far longer than running it, and callers repeat themselves.
#pragma once

#include <span>

#include "graph/tensor.h"

namespace samebits::detail {

/// Computes a user's graph, which has no placeholders, into `memory`. Each thread keeps the
/// programs of its recent small graphs, for others of the same form on other numbers.
void run_graph(const Tensors& outputs, std::span<const Region> memory);

}  // namespace samebits::detail

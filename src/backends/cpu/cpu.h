#pragma once

#include <vector>

#include "backends/host/kernels.h"

namespace samebits::detail {

/// The kernels for each instruction set that this processor has, the widest first and `scalar`
/// last.
std::vector<KernelSet> cpu_kernels();

}  // namespace samebits::detail

#pragma once

#include "backends/backend.h"
#include "backends/host/kernels.h"

namespace samebits::detail {

/// Runs `program` tile by tile with `kernels`. Both must outlive the result.
std::unique_ptr<Executable> make_interpreter(const Program& program, const KernelSet& kernels);

}  // namespace samebits::detail

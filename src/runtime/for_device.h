#pragma once

#include "passes/options.h"
#include "passes/plan.h"

namespace samebits::detail {

/// `plan_program` for the scope's back end. On a GPU, it first changes what would be slow there,
/// with the same bits, and says in the log what is left to the CPU.
Plan plan_for_backend(const Tensors& parameters, const Tensors& outputs,
                      const PassOptions& options);

}  // namespace samebits::detail

#pragma once

#include <span>

#include "passes/program.h"

namespace samebits::detail {

/// Puts the axes of a map or a reduction in the order that `Instruction` describes, and makes them
/// as few as the operands' strides allow. `reduced` is the axis of a reduction's terms, or
/// negative.
void simplify_loops(Instruction& instruction, std::span<Operand> operands, int reduced);

}  // namespace samebits::detail

#pragma once

#include <span>

#include "backends/host/x86/block.h"

namespace samebits::detail::x86 {

/// Gives the values registers, and writes an instruction for each operation. `width` is at most
/// one vector.
void emit_operations(Assembler& assembler, std::span<const Block::Operation> operations, int width);

}  // namespace samebits::detail::x86

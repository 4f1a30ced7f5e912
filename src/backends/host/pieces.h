// Threads share a large instruction outside a pass by pieces of its results, which changes no bit.
#pragma once

#include <optional>

#include "passes/program.h"

namespace samebits::detail {

/// Work, as in `Stage`, that pays for a thread's part in one instruction. It is more than a pass
/// needs, since the operands must come from another core's cache.
inline constexpr Index kWorkPerShare = 100'000;

struct Pieces {
  Instruction piece;  ///< As if in a pass, with one piece for a tile.
  Index extent;       ///< Of the whole, along `piece.row_axis`.
  Index work;
};

/// Nothing if the instruction is small, or if its kernel uses the threads itself.
std::optional<Pieces> cut_into_pieces(const Program& program, const Instruction& instruction);

}  // namespace samebits::detail

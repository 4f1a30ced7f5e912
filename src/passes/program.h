// What the passes hand to a back end: flat arrays of plain data, which can cross a C boundary.
#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

#include "core/shape.h"

namespace samebits::detail {

enum class Op : std::uint8_t;

/// Where an operand lives.
enum class Space : std::uint8_t {
  argument,  ///< A buffer given to the run: the inputs, then the outputs.
  constant,  ///< The program's own constants.
  arena,     ///< Intermediates that exist whole.
  tile,      ///< Intermediates that exist for one tile of rows, private to a worker.
  partial,   ///< A sum over some of the rows.
};

/// A strided window on memory, over the loop axes of its instruction.
struct Operand {
  Space space;
  DType dtype;
  int argument;
  Index offset;    ///< In bytes.
  PerAxis stride;  ///< In elements; 0 along an axis that the operand does not have.
};

/// In a fused map. Each can bring an operand, and a kernel needs room for all of them.
inline constexpr int kMostSteps = 64;

/// One operation in a fused map. Numbers below the instruction's operand count name operands, and
/// the rest name temporaries. Each result is written by one step, and operand 0 by the last.
struct Step {
  Op op;
  int result;
  std::array<int, 3> sources;
};

/// A loop nest. Operand 0 is the result. The axes are, by kind:
///   map, convert  those of the result, the one to vectorise last
///   gather        the same. The operands are the result, the source and the indices.
///   scatter       those of the terms. The operands are the result, the indices and the terms.
///   sequence      the other axes (at least one), then the one that it runs along
///   reduce        those of the result (at least one), then the terms
///   matmul        rows and columns of the result, then the terms; past `rank`, those of a batch
///   sparse        as for matmul. `unpack` has no terms. `limit` is the number of columns.
///   gram          as for matmul. `limit` is the number of columns in the rows.
///   cholesky      batch, row, column
///   substitute    batch, row, column; the two vectors run along the rows
///   solve         batch, row, column of the right side; the matrix has as many columns as rows
///   factor        batch, row, column of the operand. The result's strides are by its own axes.
struct Instruction {
  Op op;        ///< For a map, that of its last step.
  DType dtype;  ///< The result's.
  bool upper;   ///< As in `Attributes`.
  int rank, batch_rank;
  PerAxis extent;  ///< Along `row_axis`, that of a full tile.
  int row_axis;    ///< Negative outside a tiled stage.
  int first_operand, operand_count;
  int result_count;  ///< The first operands. It is 1, unless the policy joins maps.
  int first_step, step_count, temporaries;
  int last_reader;  ///< No later instruction, and nothing outside the stage, reads its result.
  Index leaf;
  Index limit, pitch;  ///< gather, scatter: the extent and the stride of the axis that is indexed.
  double number;       ///< cholesky: the least pivot. gather: the fill value.
};

/// Where an index of a gather or a scatter leads, in elements, or -1 if it is out of range.
constexpr Index indexed_offset(Index index, Index limit, Index pitch) {
  if (index < 0) index += limit;
  return static_cast<std::uint64_t>(index) < static_cast<std::uint64_t>(limit) ? index * pitch : -1;
}

/// The results of a reduction or a product.
constexpr Index result_count(const Instruction& instruction) {
  Index count = 1;
  for (int axis = 0; axis < instruction.rank + instruction.batch_rank; ++axis) {
    if (axis != instruction.rank - 1) count *= instruction.extent[axis];
  }
  return count;
}

inline constexpr Index kMostThinRows = 4;

/// Whether a product's time goes into reading one large operand, which meets only a few vectors.
constexpr bool is_thin_product(Index rows, Index columns, Index terms) {
  constexpr Index kLeastSide = 128, kLeastElements = 1 << 16, kMostTermsForEach = 64;
  const Index side = std::max(rows, columns);
  return std::min(rows, columns) <= kMostThinRows && std::min(side, terms) >= kLeastSide &&
         side * terms >= kLeastElements && terms <= kMostTermsForEach * side;
}

/// A run of instructions. With `rows`, it is a pass over them: every tile goes through all the
/// instructions, and those that reduce the rows write into a partial.
struct Stage {
  int first_instruction, instruction_count;
  Index rows;  ///< 0 for a stage that runs once.
  Index tile;  ///< Rows at a time: a power of two. It is scheduling, and changes no bit.
  Index leaf;  ///< Rows may be split at its multiples. It is the longest leaf of any totals.
  Index tile_bytes;
  Index partial_bytes;
  Index total_offset;  ///< Where in the arena later stages read the partial of all rows.
  Index work;          ///< Roughly, in multiply-adds, for choosing a thread count.
};

struct Program {
  const Stage* stages;
  const Instruction* instructions;
  const Operand* operands;
  const Step* steps;
  const std::byte* constants;
  int stage_count, instruction_count, operand_count, step_count;
  Index constant_bytes, arena_bytes;
};

static_assert(std::is_trivial_v<Operand> && std::is_trivial_v<Step> &&
              std::is_trivial_v<Instruction> && std::is_trivial_v<Stage> &&
              std::is_trivial_v<Program> && std::is_standard_layout_v<Program>);

/// Owns the arrays of a program.
struct ProgramStorage {
  std::vector<Stage> stages;
  std::vector<Instruction> instructions;
  std::vector<Operand> operands;
  std::vector<Step> steps;
  std::vector<std::byte> constants;
  Index arena_bytes = 0;

  [[nodiscard]] Program view() const {
    const auto count = [](const auto& items) { return static_cast<int>(items.size()); };
    return {stages.data(),    instructions.data(),   operands.data(),     steps.data(),
            constants.data(), count(stages),         count(instructions), count(operands),
            count(steps),     std::ssize(constants), arena_bytes};
  }
};

/// How a back end would like its rows cut.
struct TilePolicy {
  Index cache_bytes;     ///< What a tile of the data and its intermediates should fit in.
  bool split_leaves;     ///< Whether its kernels can carry a leaf over from one tile to the next.
  Index tallest = 4096;  ///< Taller tiles would save no more of its overhead.
  Index room_bytes = std::numeric_limits<Index>::max();  ///< For a tile's intermediates.
  bool joins_maps = false;                               ///< Whether one may have several results.
  bool cuts_leaves = false;    ///< Whether a pass without totals may start at any row.
  bool runs_in_waves = false;  ///< Whether instructions that can do so run side by side.
};

}  // namespace samebits::detail

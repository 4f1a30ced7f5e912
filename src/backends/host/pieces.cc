#include "backends/host/pieces.h"

#include <algorithm>

#include "backends/host/costs.h"
#include "backends/host/grid.h"

namespace samebits::detail {
namespace {

constexpr Index kWorkPerAddition = 4;
constexpr Index kEnoughPieces = 8;
constexpr Index kLeastProductRows = 48;  // Whole blocks of every micro-kernel.
constexpr Index kLeastLine = 256;        // Whole vectors and cache lines of every dtype.

// The first that is long enough, which keeps each piece's memory together, or else the longest.
int axis_to_cut(const Instruction& instruction, int first, int end) {
  const auto axes = std::span(instruction.extent).subspan(first, end - first);
  auto chosen = std::ranges::find_if(axes, [](Index extent) { return extent >= kEnoughPieces; });
  if (chosen == axes.end()) chosen = std::ranges::max_element(axes);
  return first + static_cast<int>(chosen - axes.begin());
}

}  // namespace

std::optional<Pieces> cut_into_pieces(const Program& program, const Instruction& instruction) {
  const Kind kind = primitive(instruction.op).kind;
  const PerAxis& extent = instruction.extent;
  const int rank = instruction.rank + instruction.batch_rank;
  Index work = kind == Kind::matmul
                   ? 1
                   : kWorkPerAddition * std::max<Index>(1, step_cost(program, instruction));
  for (int axis = 0; axis < rank; ++axis) work *= extent[axis];
  if (work < 2 * kWorkPerShare) return std::nullopt;

  int axis = 0;
  Index unit = 1;
  if (kind == Kind::matmul) {
    const int batch = rank > 3 ? axis_to_cut(instruction, 3, rank) : 0;
    const bool is_tall = extent[0] >= 2 * std::max(extent[1], kLeastProductRows);
    axis = is_tall && extent[batch] < kEnoughPieces ? 0 : batch;
    const Operand* const operands = program.operands + instruction.first_operand;
    const bool shares_itself =
        is_large_product(instruction, operands) || streams_matrix(instruction, operands);
    if (axis == 0 && (shares_itself || !is_tall)) return std::nullopt;
    if (axis == 0) unit = kLeastProductRows;
  } else if (kind <= Kind::gather || kind == Kind::reduce) {
    const int free = kind == Kind::reduce ? rank - 1 : rank;
    axis = axis_to_cut(instruction, 0, free);
    const bool has_long_terms =
        kind == Kind::reduce && program.operands[instruction.first_operand + 1].stride[axis] > 1;
    if (axis == free - 1) unit = has_long_terms ? kLanes : kLeastLine;
  } else if (kind == Kind::scatter && rank > 1 && extent[0] >= kEnoughPieces &&
             program.operands[instruction.first_operand].stride[0] != 0) {
    axis = 0;  // Its entries share no place.
  } else {
    return std::nullopt;
  }
  const Index length = round_up(ceil_div(extent[axis], 2 * work / kWorkPerShare), unit);
  if (length >= extent[axis]) return std::nullopt;
  Pieces pieces{instruction, extent[axis], work};
  pieces.piece.row_axis = axis;
  pieces.piece.extent[axis] = length;
  return pieces;
}

}  // namespace samebits::detail

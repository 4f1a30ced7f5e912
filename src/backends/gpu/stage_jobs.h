#pragma once

#include <algorithm>

#include "backends/gpu/job_list.h"
#include "core/order.h"

namespace samebits::detail::gpu {

/// The entries of `Tables::bases`. The workspace holds a tile's intermediates, then the partial of
/// each tile, then the jobs' scratch.
inline constexpr int kConstants = 0, kArena = 1, kPartial = 2, kWorkspace = 3, kFirstArgument = 4;

/// The jobs of one stage of a program.
class StageJobs {
 public:
  StageJobs(const Program& program, const Stage& stage, Geometry geometry)
      : program_(program),
        stage_(stage),
        instructions_(program.instructions + stage.first_instruction, stage.instruction_count),
        geometry_(geometry) {}

  /// Where tile number `tile` leaves its partial, when there are several.
  [[nodiscard]] Index partial_offset(Index tile) const {
    return stage_.tile_bytes + (tile * stage_.partial_bytes);
  }

  [[nodiscard]] JobList once() const {
    JobList list(geometry_, kWorkspace, 0);
    add_tile(list, 0, 0, {});
    return list;
  }

  /// A tile is a subtree, so the tiles' partials form the tree.
  [[nodiscard]] JobList over(Subtree leaves) const {
    const Index begin = leaves.first * stage_.leaf;
    const Index end = std::min(stage_.rows, begin + (leaves.count * stage_.leaf));
    const Index tiles = ceil_div(end - begin, stage_.tile);
    JobList list(geometry_, kWorkspace, partial_offset(tiles > 1 ? tiles : 0));
    for (Index tile = 0; tile < tiles; ++tile) {
      const Index row = begin + (tile * stage_.tile);
      add_tile(list, row, std::min(stage_.tile, end - row),
               tiles > 1 ? Place{kWorkspace, partial_offset(tile)} : Place{kPartial, 0});
    }
    if (tiles > 1) add_merges(list, tiles);
    return list;
  }

  /// Joins the partials that stand in the places of tiles 0 and 1.
  [[nodiscard]] JobList merging() const {
    JobList list(geometry_, kWorkspace, partial_offset(2));
    add_merges(list, 2);
    return list;
  }

 private:
  struct Place {
    int base;
    Index offset;
  };

  static Window window_of(const Operand& operand, Place partial) {
    const std::array<Place, 5> by_space = {{{kFirstArgument + operand.argument, 0},
                                            {kConstants, 0},
                                            {kArena, 0},
                                            {kWorkspace, 0},
                                            partial}};
    const Place place = by_space.at(static_cast<std::size_t>(operand.space));
    return {place.offset + operand.offset, place.base, operand.dtype, operand.stride, 0};
  }

  void add_tile(JobList& list, Index first_row, Index rows, Place partial) const {
    for (const Instruction& instruction : instructions_) {
      PerAxis extent = instruction.extent;
      if (rows > 0) extent[instruction.row_axis] = rows;
      std::vector<Window> windows;
      for (const Operand& operand :
           std::span(program_.operands + instruction.first_operand, instruction.operand_count)) {
        Window& window = windows.emplace_back(window_of(operand, partial));
        if (rows > 0 && operand.space != Space::tile)
          window.offset +=
              first_row * operand.stride[instruction.row_axis] * size_of(operand.dtype);
      }
      list.add(instruction, nest_of(instruction, extent, std::move(windows)),
               std::span(program_.steps + instruction.first_step, instruction.step_count));
    }
  }

  void add_merges(JobList& list, Index tiles) const {
    for (const Instruction& instruction : instructions_) {
      const Operand& total = program_.operands[instruction.first_operand];
      if (total.space != Space::partial) continue;
      Window from = window_of(total, {kWorkspace, partial_offset(0)});
      from.term_stride = stage_.partial_bytes / size_of(total.dtype);
      list.add_merge(instruction.op, result_count(instruction), tiles, from,
                     window_of(total, {kPartial, 0}));
    }
  }

  const Program& program_;
  const Stage& stage_;
  std::span<const Instruction> instructions_;
  Geometry geometry_;
};

}  // namespace samebits::detail::gpu

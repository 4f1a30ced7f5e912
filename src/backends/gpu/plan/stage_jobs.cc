#include "backends/gpu/plan/stage_jobs.h"

#include <algorithm>

#include "backends/gpu/plan/cuts.h"
#include "core/error.h"
#include "ops/factorisations.h"

namespace samebits::detail::gpu {
namespace {

// Some operands reach further than the instruction's loops do.
Footprint footprint_in(const Instruction& instruction, PerAxis extent, int operand,
                       const Window& window) {
  const Kind kind = primitive(instruction.op).kind;
  const Index item = size_of(window.dtype);
  std::fill(extent.begin() + instruction.rank + instruction.batch_rank, extent.end(), 1);
  if (kind == Kind::solve && operand == 1) extent[2] = extent[1];
  if (kind == Kind::factor && operand == 0) {
    const auto [rows, columns] = packed_extents(instruction.op, extent[1], extent[2],
                                                static_cast<Index>(instruction.number));
    return {window.base, window.offset, window.offset + (extent[0] * rows * columns * item)};
  }
  const bool is_indexed =
      (kind == Kind::gather && operand == 1) || (kind == Kind::scatter && operand == 0);
  return footprint_of(
      window, extent,
      is_indexed ? std::max<Index>(0, instruction.limit - 1) * instruction.pitch * item : 0);
}

}  // namespace

Window StageJobs::window_of(const Operand& operand, Place partial) {
  const std::array<Place, 5> by_space = {{{kFirstArgument + operand.argument, 0},
                                          {kConstants, 0},
                                          {kArena, 0},
                                          {kWorkspace, 0},
                                          partial}};
  const Place place = by_space.at(static_cast<std::size_t>(operand.space));
  Window window{place.offset + operand.offset, place.base, operand.dtype, operand.stride, 0};
  for (Index& stride : window.stride) stride *= size_of(operand.dtype);
  return window;
}

std::span<const Instruction> StageJobs::instructions_of(const Stage& stage) const {
  return {program_.instructions + stage.first_instruction,
          static_cast<std::size_t>(stage.instruction_count)};
}

void StageJobs::add_whole(const Stage& stage) {
  if (stage.rows == 0) return add_tile(stage, 0, 0, {});
  add_rows(stage, 0, stage.rows, {kArena, stage.total_offset});
}

void StageJobs::add_leaves(const Stage& stage, Subtree leaves) {
  add_rows(stage, leaves.first * stage.leaf,
           std::min(stage.rows, (leaves.first + leaves.count) * stage.leaf), {kPartial, 0});
}

// A tile is a subtree, so the tiles' partials form the tree.
void StageJobs::add_rows(const Stage& stage, Index begin, Index end, Place totals) {
  const Index tiles = ceil_div(end - begin, stage.tile);
  for (Index tile = 0; tile < tiles; ++tile) {
    const Index row = begin + (tile * stage.tile);
    add_tile(stage, row, std::min(stage.tile, end - row),
             tiles > 1 ? Place{kWorkspace, partial_offset(stage, tile)} : totals);
  }
  workspace_bytes_ = std::max(workspace_bytes_, stage.tile_bytes);
  if (tiles > 1) add_merges(stage, tiles, totals);
}

void StageJobs::add_tile(const Stage& stage, Index first_row, Index rows, Place partial) {
  for (const Instruction& instruction : instructions_of(stage)) {
    PerAxis extent = instruction.extent;
    if (rows > 0) extent[instruction.row_axis] = rows;
    std::vector<Window> windows;
    std::vector<Footprint> footprints;
    for (int i = 0; i < instruction.operand_count; ++i) {
      const Operand& operand = program_.operands[instruction.first_operand + i];
      Window& window = windows.emplace_back(window_of(operand, partial));
      if (rows > 0 && operand.space != Space::tile)
        window.offset += first_row * window.stride[instruction.row_axis];
      footprints.push_back(footprint_in(instruction, extent, i, window));
    }
    list_.add(footprints, instruction.result_count,
              [&] { cut(instruction, nest_of(instruction, extent, std::move(windows))); });
  }
}

void StageJobs::add_merges(const Stage& stage, Index tiles, Place totals) {
  workspace_bytes_ = std::max(workspace_bytes_, partial_offset(stage, tiles));
  for (const Instruction& instruction : instructions_of(stage)) {
    const Operand& total = program_.operands[instruction.first_operand];
    if (total.space != Space::partial) continue;
    Instruction merging = instruction;
    merging.op = instruction.op == Op::max ? Op::max : Op::sum;
    merging.rank = 2;
    merging.batch_rank = 0;
    merging.extent = {result_count(instruction), tiles};
    std::vector windows = {window_of(total, totals),
                           window_of(total, {kWorkspace, partial_offset(stage, 0)})};
    windows[0].stride = {size_of(total.dtype)};
    windows[1].stride = {size_of(total.dtype), stage.partial_bytes};
    const std::array footprints = {footprint_of(windows[0], merging.extent),
                                   footprint_of(windows[1], merging.extent)};
    list_.add(footprints, 1, [&] { add_merge(list_, nest_of(merging, merging.extent, windows)); });
  }
}

void StageJobs::cut(const Instruction& instruction, Nest nest) {
  switch (const Kind kind = primitive(instruction.op).kind) {
    case Kind::map:
      return add_map(list_, std::move(nest), instruction.result_count,
                     {program_.steps + instruction.first_step,
                      static_cast<std::size_t>(instruction.step_count)});
    case Kind::convert:
      return add_elements(list_, Routine::convert, std::move(nest));
    case Kind::gather:
      narrow({&instruction.number, 1}, instruction.dtype,
             reinterpret_cast<std::byte*>(&nest.job.number));
      return add_elements(list_, Routine::gather, std::move(nest));
    case Kind::scatter:
      return add_scatter(list_, std::move(nest));
    case Kind::sequence:
      return add_sequence(list_, std::move(nest));
    case Kind::reduce:
      return add_reduction(list_, std::move(nest));
    case Kind::matmul:
      return add_product(list_, std::move(nest));
    default:
      ensure(kind >= Kind::cholesky, "sparse rows and Gram matrices stay on the host");
      return add_matrix_work(list_, nest);
  }
}

}  // namespace samebits::detail::gpu

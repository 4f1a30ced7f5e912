#include "backends/cpu/product_plan.h"

#include <algorithm>

#include "core/thread_pool.h"

namespace samebits::detail {
namespace {

// The model of a core: two FMAs and two loads a cycle, and four cycles from an FMA to the next one
// in its chain. Costs are in half cycles.
constexpr Index kChainCost = 8;
constexpr Index kMoveCost = 3;  // Gathering or scattering one element.
constexpr Index kTurnCost = 1;  // Transposing one vector, as far as that holds the FMAs up.

// Past this many blocks of rows, a packed copy of B pays for itself in cache and TLB misses.
constexpr Index kBlocksWorthPacking = 8;

// For one term, in eighths, when the rows and the vectors are each cut into nearly equal parts.
Index block_cost(Index rows, Index row_parts, Index vectors, Index vector_parts) {
  const Index fmas = rows * vectors;
  const Index vector_loads = vectors * row_parts;
  const Index loads = (rows * vector_parts) + vector_loads;
  // A small charge for loads even when they are not the limit: they leave less room for misses.
  // Vectors count twice, since a wide panel does not stay in the first cache.
  const Index charge = loads + vector_loads;
  return (8 * std::max({fmas, loads, kChainCost * row_parts * vector_parts})) + charge;
}

bool is_fixed(const Call& call, const ProductPlan& plan) {
  const Instruction& instruction = *call.instruction;
  for (int axis = 3; axis < 3 + instruction.batch_rank; ++axis) {
    const bool moves = instruction.extent[axis] > 1 || axis == instruction.row_axis;
    if (moves && call.stride(plan.b, axis) != 0) return false;
  }
  if (instruction.row_axis == plan.column_axis || instruction.row_axis == 2) return false;
  return instruction.row_axis >= 0 || instruction.batch_rank > 0;
}

struct Costed {
  ProductPlan plan;
  Index cost;
};

Costed plan_oriented(const Call& call, bool transposed, Index width, int registers) {
  const Instruction& instruction = *call.instruction;
  ProductPlan plan{};
  plan.row_axis = transposed ? 1 : 0;
  plan.column_axis = 1 - plan.row_axis;
  plan.a = 1 + plan.row_axis;
  plan.b = 1 + plan.column_axis;
  plan.b_is_fixed = is_fixed(call, plan);
  const Index rows = instruction.extent[plan.row_axis];
  const Index columns = instruction.extent[plan.column_axis];
  const Index terms = instruction.extent[2];
  const Index vectors = ceil_div(columns, width);

  Index best = std::numeric_limits<Index>::max();
  for (int block_vectors = vectors == 1 ? 1 : 2; block_vectors <= kMostBlockVectors;
       ++block_vectors) {
    const int block_rows = block_rows_for(block_vectors, registers);
    const Index cost =
        block_cost(rows, ceil_div(rows, block_rows), vectors, ceil_div(vectors, block_vectors));
    if (cost < best) {
      best = cost;
      plan.block_rows = block_rows;
      plan.block_vectors = block_vectors;
    }
  }

  Index cost = best * terms / 8;
  const bool adjacent = call.stride(plan.b, plan.column_axis) == 1;
  plan.packs = !adjacent || columns < width || plan.b_is_fixed ||
               rows > kBlocksWorthPacking * plan.block_rows;
  plan.packed = (plan.packs ? vectors : 1) * width * terms;
  if (plan.packs && !plan.b_is_fixed) cost += kMoveCost * terms * (adjacent ? vectors : columns);
  if (call.stride(0, plan.column_axis) != 1 || columns < width) cost += kMoveCost * rows * columns;

  // Those kernels cannot carry their sums from tile to tile, and have a fixed number of columns.
  const Index height = narrow_vectors(registers, columns) * width;
  if (columns > kMostNarrowColumns || width < kLeastNarrowWidth || rows < height ||
      call.stride(plan.a, 2) != 1 || instruction.row_axis == 2 ||
      instruction.row_axis == plan.column_axis) {
    return {plan, cost};
  }
  const Index per_term =
      std::max(kChainCost, narrow_vectors(registers, columns) * (columns + kTurnCost));
  Index narrow = ceil_div(rows, height) * per_term * terms;
  if (!plan.b_is_fixed) narrow += kMoveCost * terms * columns;
  if (call.stride(0, plan.row_axis) != 1) narrow += kMoveCost * rows * columns;
  if (narrow >= cost) return {plan, cost};
  plan.narrow = plan.packs = true;
  plan.block_vectors = static_cast<int>(vectors);
  plan.block_rows = block_rows_for(plan.block_vectors, registers);
  plan.packed = vectors * width * terms;
  return {plan, narrow};
}

}  // namespace

ProductPlan plan_product(const Call& call, Index width, int registers) {
  const Costed straight = plan_oriented(call, false, width, registers);
  const Costed transposed = plan_oriented(call, true, width, registers);
  return transposed.cost < straight.cost ? transposed.plan : straight.plan;
}

Index columns_per_task(const Call& call, const ProductPlan& plan, Index width) {
  constexpr Index kTasksPerThread = 4;
  // A task's part of B stays in the last cache while the rows of A go by.
  constexpr Index kPartBytes = Index{2} << 20;
  const Index columns = call.extent[plan.column_axis];
  const Index work = call.extent[0] * call.extent[1] * call.extent[2];
  if (call.instruction->row_axis >= 0 || work < 2 * kWorkPerThread) return columns;
  const Index fitting = kPartBytes / (call.extent[2] * size_of(call.instruction->dtype));
  const Index fair = call.threads == 1 ? columns : columns / (kTasksPerThread * call.threads);
  return round_up(std::max<Index>(1, std::min(fitting, fair)), plan.block_vectors * width);
}

}  // namespace samebits::detail

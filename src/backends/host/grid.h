// How threads share the results of one matrix product.
#pragma once

#include <algorithm>

#include "core/thread_pool.h"
#include "passes/program.h"

namespace samebits::detail {

/// Whether its operands are worth packing, block by block.
bool is_large_product(const Instruction& product, const Operand* operands);

/// Whether it is thin, is not cut into tiles, and has a matrix that can be read in order.
bool streams_matrix(const Instruction& product, const Operand* operands);

/// Rectangles of this size, but for the last of each row and column.
struct Grid {
  Index height, width;
};

/// Each thread packs its own operands, so the rectangles are as nearly square as they can be.
Grid choose_grid(Index rows, Index columns, Index terms, int threads);

/// Calls `body(row, column, height, width)` on each rectangle.
template <class Body>
void share_results(Index rows, Index columns, Index terms, int threads, const Body& body) {
  const Grid grid = threads == 1 ? Grid{rows, columns} : choose_grid(rows, columns, terms, threads);
  if (grid.height >= rows && grid.width >= columns) return body(0, 0, rows, columns);
  const Index across = ceil_div(columns, grid.width);
  parallel_for(threads, ceil_div(rows, grid.height) * across, [&](Index task, int /*worker*/) {
    const Index row = task / across * grid.height, column = task % across * grid.width;
    body(row, column, std::min(grid.height, rows - row), std::min(grid.width, columns - column));
  });
}

}  // namespace samebits::detail

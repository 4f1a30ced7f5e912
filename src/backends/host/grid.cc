#include "backends/host/grid.h"

namespace samebits::detail {

bool is_large_product(const Instruction& product, const Operand* operands) {
  constexpr Index kLeastSide = 48, kLeastBytes = 256 << 10;
  const Index rows = product.extent[0], columns = product.extent[1], terms = product.extent[2];
  return std::min({rows, columns, terms}) >= kLeastSide &&
         (rows + columns) * terms * size_of(product.dtype) >= kLeastBytes &&
         (operands[0].stride[0] == 1 || operands[0].stride[1] == 1);
}

bool streams_matrix(const Instruction& product, const Operand* operands) {
  const PerAxis& extent = product.extent;
  const int across = extent[0] <= extent[1] ? 1 : 0;
  const PerAxis& stride = operands[1 + across].stride;
  return is_thin_product(extent[0], extent[1], extent[2]) &&
         (product.row_axis < 0 || product.row_axis > 2) && (stride[across] == 1 || stride[2] == 1);
}

Grid choose_grid(Index rows, Index columns, Index terms, int threads) {
  // Bringing in one element of an operand takes about as long as this many multiply-adds.
  constexpr Index kFetchCost = 8;
  // Whole cache lines of a row, so that no two threads write to one.
  constexpr Index kRowUnit = 4, kColumnUnit = 16;
  // Rectangles this large lose nothing by being cut again, and then a slow core holds nobody up.
  constexpr Index kAmpleResults = Index{1} << 20, kMostRounds = 8;
  const auto cost = [](const Grid& grid) {
    return (grid.height * grid.width) + (kFetchCost * (grid.height + grid.width));
  };
  Grid best{rows, columns};
  const Index workers = std::min<Index>(threads, cost(best) * terms / (3 * kWorkPerThread));
  if (workers < 2) return best;
  const Index tasks =
      workers * std::clamp<Index>(rows * columns / (workers * kAmpleResults), 1, kMostRounds);
  for (Index down = tasks; down > 0; --down) {
    const Grid grid{std::min(rows, round_up(ceil_div(rows, down), kRowUnit)),
                    std::min(columns, round_up(ceil_div(columns, tasks / down), kColumnUnit))};
    if (cost(grid) < cost(best)) best = grid;
  }
  return best;
}

}  // namespace samebits::detail

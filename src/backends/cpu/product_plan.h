// How a matrix product is cut up. Each result is one FMA chain per leaf however that is done.
#pragma once

#include <algorithm>

#include "backends/host/kernels.h"

namespace samebits::detail {

/// Limits on the block of results that the micro-kernel holds in registers.
inline constexpr int kMostBlockRows = 8;
inline constexpr int kMostBlockVectors = 8;

/// The most rows that fit beside `vectors` vectors of columns, with room left for the operands.
constexpr int block_rows_for(int vectors, int registers) {
  int rows = kMostBlockRows;
  while ((rows * vectors) + std::min(rows, vectors) + 1 > registers) --rows;
  return rows;
}

/// Limits of the kernels for a few columns, and the vectors of rows that they take at once.
inline constexpr int kMostNarrowColumns = 10;
inline constexpr int kLeastNarrowWidth = 4;
constexpr int narrow_vectors(int registers, Index columns) {
  return columns <= 2 ? 4 : registers / 16;  // So few chains would wait for each other.
}

/// The product is computed as C = A B, with vectors along the columns of B and C and single
/// elements of A. Since a * b = b * a, that may be the instruction's product or its transpose.
struct ProductPlan {
  int row_axis, column_axis;  ///< The instruction's axes that are C's rows and columns.
  int a, b;                   ///< Its operands that are A and B.
  int block_rows, block_vectors;
  bool narrow;      ///< The columns are one panel, for those kernels.
  bool b_is_fixed;  ///< The same for every tile and matrix, so it is packed once.
  bool packs;       ///< Otherwise B is read in place, unless it is narrower than a vector.
  Index packed;     ///< Elements of workspace for the packed copy of B.
};

/// Picks the cheapest plan by a count of cycles. It depends on the instruction, not on the tile.
ProductPlan plan_product(const Call& call, Index width, int registers);

/// Threads share a large product by its columns, in whole panels, and each packs its own.
Index columns_per_task(const Call& call, const ProductPlan& plan, Index width);

}  // namespace samebits::detail

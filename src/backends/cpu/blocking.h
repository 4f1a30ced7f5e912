// How a large product is cut into blocks for the caches, after Goto and van de Geijn, "Anatomy of
// high-performance matrix multiplication" (2008). No choice here changes a bit.
#pragma once

#include "backends/factors/matrix.h"

namespace samebits::detail {

/// C = A B, in the order of `matmul`. The column step of C is 1.
template <class T>
struct Product {
  Matrix<T> c, a, b;
  Index leaf;
  bool resume = false;   ///< There is one leaf, whose chains go on from what C holds.
  bool negated = false;  ///< The terms are subtracted.
  bool upper = false;    ///< What lies below the diagonal of C may be left with any value.
};

/// Extents are in elements.
struct Blocking {
  Index depth;          ///< Terms at a time.
  Index chunk;          ///< Columns of B that are packed together, for the second-level cache.
  Index rows, columns;  ///< Of C, that take all their terms before others begin.
};

struct ProductShape {
  Index rows, columns, terms, leaf;
  Index item_bytes;
  Index tile_rows, tile_columns;  ///< Of the results that registers hold.
};

/// The slots that the tree of a product's leaves needs besides C.
int extra_slots(const ProductShape& shape);

Blocking choose_blocking(const ProductShape& shape);

}  // namespace samebits::detail

#include "backends/cpu/blocking.h"

#include <unistd.h>

#include <fstream>

#include "core/order.h"

namespace samebits::detail {
namespace {

Index second_cache_bytes() {
#ifdef _SC_LEVEL2_CACHE_SIZE
  if (const Index bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) return bytes;
#endif
  Index kilobytes = 0;  // On AArch64 only the system knows.
  std::ifstream("/sys/devices/system/cpu/cpu0/cache/index2/size") >> kilobytes;
  return (kilobytes > 0 ? kilobytes : 512) << 10;
}

// Half of that cache, as A and C pass through it too. More than the upper bound gains nothing, and
// so large a cache is often shared.
Index chunk_bytes() {
  static const Index bytes =
      std::clamp<Index>(second_cache_bytes() / 2, Index{128} << 10, Index{768} << 10);
  return bytes;
}

// Nearly equal parts of about `most` at most, in whole units.
Index even_part(Index extent, Index most, Index unit) {
  return round_up(extent <= most ? extent : ceil_div(extent, ceil_div(extent, most)), unit);
}

}  // namespace

int extra_slots(const ProductShape& shape) {
  if (shape.terms <= shape.leaf) return 0;
  // The top slot is in registers, unless a leaf takes several passes.
  return tree_depth(ceil_div(shape.terms, shape.leaf)) - (shape.leaf > kLeaf ? 1 : 2);
}

Blocking choose_blocking(const ProductShape& shape) {
  // Each packed element then serves so many multiply-adds that packing takes 1 or 2% of the time.
  constexpr Index kMostSide = 1056, kMostStackBytes = Index{12} << 20;
  const Index depth = shape.terms > shape.leaf ? kLeaf : even_part(shape.terms, kLeaf, 1);
  const Index fitting = chunk_bytes() / (depth * shape.item_bytes);
  const Index rows = even_part(shape.rows, kMostSide, shape.tile_rows);
  const int slots = extra_slots(shape);
  const Index widest =
      slots == 0 ? 4 * kMostSide : kMostStackBytes / (slots * rows * shape.item_bytes);
  const Index columns = even_part(shape.columns, widest, shape.tile_columns);
  return {depth, even_part(columns, fitting, shape.tile_columns), rows, columns};
}

}  // namespace samebits::detail

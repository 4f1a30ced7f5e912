// The order of every reduction, as docs/numerics.md defines it. It depends on the number of terms
// alone. These constants are frozen: saved models predict through them.
#pragma once

#include <bit>
#include <cstdint>

#include "core/dtype.h"

namespace samebits::detail {

/// Terms in a leaf, unless the reduction asks for this times a power of two.
inline constexpr Index kLeaf = 256;

constexpr Index leaf_of_at_least(Index terms) {
  return terms <= kLeaf ? kLeaf
                        : static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(terms)));
}

/// Lanes in a leaf of `sum` or `dot`: four AVX-512 registers, eight AVX2 registers or one warp.
inline constexpr Index kLanes = 32;

/// An aligned run of leaves, which can be reduced without the others: `first` is a multiple of a
/// power of two that `count` equals, or falls short of only where the leaves end.
struct Subtree {
  Index first;
  Index count;
};

// The pairwise tree, walked from left to right with a stack. Leaf `i` of `count` is written to
// slot `tree_slot(i)`. Then, `tree_merges(i, count)` times, the top slot is added to the one below
// it and popped. The total ends in slot 0.
//
// nvcc miscompiles these functions of <bit> in device code, without a warning, so there they loop.

constexpr int tree_slot(Index leaf) {
#ifdef __CUDA_ARCH__
  int ones = 0;
  for (; leaf != 0; leaf &= leaf - 1) ++ones;
  return ones;
#else
  return std::popcount(static_cast<std::uint64_t>(leaf));
#endif
}

constexpr int tree_merges(Index leaf, Index count) {
  if (leaf + 1 == count) return tree_slot(leaf);
#ifdef __CUDA_ARCH__
  return tree_slot(leaf & ~(leaf + 1));
#else
  return std::countr_one(static_cast<std::uint64_t>(leaf));
#endif
}

/// The number of slots that `count` leaves need.
constexpr int tree_depth(Index count) {
#ifdef __CUDA_ARCH__
  int bits = 0;
  for (; count > 0; count >>= 1) ++bits;
  return bits;
#else
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count)));
#endif
}

/// The greatest power of two that is no larger than `count`, or 1: its exponent, and itself.
constexpr int bits_below(Index count) { return count < 1 ? 0 : tree_depth(count) - 1; }
constexpr Index floor_of_two(Index count) { return Index{1} << bits_below(count); }

/// Slots enough for 2^48 terms, which is all that an address can reach.
inline constexpr int kMaxTreeDepth = 41;

/// Walks the tree: `compute(leaf, slot)` fills a slot and `merge(slot)` adds `slot + 1` to it.
template <class Compute, class Merge>
void walk_tree(Index count, Compute compute, Merge merge) {
  for (Index leaf = 0; leaf < count; ++leaf) {
    int slot = tree_slot(leaf);
    compute(leaf, slot);
    for (int left = tree_merges(leaf, count); left > 0; --left) merge(--slot);
  }
}

}  // namespace samebits::detail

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

// nvcc miscompiles the functions of <bit> in device code, without a warning.

constexpr int count_ones(std::uint64_t bits) {
#ifdef __CUDA_ARCH__
  return __popcll(bits);
#else
  return std::popcount(bits);
#endif
}

constexpr int bit_width(std::uint64_t bits) {
#ifdef __CUDA_ARCH__
  int width = 0;
  for (; bits > 0; bits >>= 1U) ++width;
  return width;
#else
  return static_cast<int>(std::bit_width(bits));
#endif
}

// The pairwise tree, walked from left to right with a stack. Leaf `i` of `count` is written to
// slot `tree_slot(i)`. Then, `tree_merges(i, count)` times, the top slot is added to the one below
// it and popped. The total ends in slot 0.

constexpr int tree_slot(Index leaf) { return count_ones(leaf); }

constexpr int tree_merges(Index leaf, Index count) {
  return count_ones(leaf + 1 == count ? leaf : leaf & ~(leaf + 1));
}

/// The number of slots that `count` leaves need.
constexpr int tree_depth(Index count) { return bit_width(count); }

/// The greatest power of two that is no larger than `count`, or 1: its exponent, and itself.
constexpr int bits_below(Index count) { return count < 1 ? 0 : tree_depth(count) - 1; }
constexpr Index floor_of_two(Index count) { return Index{1} << bits_below(count); }

/// Slots enough for 2^48 terms, which is all that an address can reach.
inline constexpr int kMaxTreeDepth = 41;

/// Walks the tree: `compute(leaf, slot)` fills a slot and `merge(slot)` adds `slot + 1` to it.
template <class Compute, class Merge>
constexpr void walk_tree(Index count, Compute compute, Merge merge) {
  for (Index leaf = 0; leaf < count; ++leaf) {
    int slot = tree_slot(leaf);
    compute(leaf, slot);
    for (int left = tree_merges(leaf, count); left > 0; --left) merge(--slot);
  }
}

}  // namespace samebits::detail

// An instruction in the terms of the GPU's routines.
#pragma once

#include <vector>

#include "backends/gpu/job.h"
#include "core/order.h"

namespace samebits::detail::gpu {

/// A job with what follows it in its record.
struct Nest {
  Job job;
  std::vector<Window> windows;
  std::vector<MapStep> steps{};

  [[nodiscard]] Index planes() const { return job.results / (job.extent[0] * job.extent[1]); }
  void swap_axes(int one, int other);
};

/// `extent` and the strides of `windows` are by the instruction's own axes.
Nest nest_of(const Instruction& instruction, const PerAxis& extent, std::vector<Window> windows);

/// The least power of two that is no smaller, by its exponent.
constexpr int bits_above(Index count) { return tree_depth(std::max<Index>(count, 1) - 1); }

/// How many blocks of 2^`bits` cover an extent.
constexpr Index blocks(Index extent, int bits) { return ceil_div(extent, Index{1} << bits); }

}  // namespace samebits::detail::gpu

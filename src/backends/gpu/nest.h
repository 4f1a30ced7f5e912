// An instruction in the terms of the GPU kernels.
#pragma once

#include <span>
#include <vector>

#include "backends/gpu/job.h"

namespace samebits::detail::gpu {

/// A job with its windows, before it is cut into groups.
struct Nest {
  Job job;
  std::vector<Window> windows;

  [[nodiscard]] DType dtype() const { return windows[0].dtype; }
  [[nodiscard]] Index planes() const { return job.results / (job.extent[0] * job.extent[1]); }
  void swap_axes(int one, int other);
};

/// `extent` and the strides of `windows` are by the instruction's own axes.
Nest nest_of(const Instruction& instruction, const PerAxis& extent, std::vector<Window> windows);

/// The steps of a map, with each result in a register for the next step, and kept only for others.
std::vector<MapStep> map_steps(std::span<const Step> steps, int operand_count);

}  // namespace samebits::detail::gpu

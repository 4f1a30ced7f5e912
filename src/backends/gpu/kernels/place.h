#pragma once

#include "backends/gpu/kernels/task.h"

namespace samebits::detail::gpu {

/// Where some neighbours along axis 0 lie in an element-wise job, by their number among all such.
struct Place {
  SAMEBITS_FORCED Place(const Job& job, Index number, int width) : plane(number) {
    const Index within = take_digit(plane, job.strip);
    row = take_digit(plane, job.extent[1]);
    column = ((job.strips > 1 ? take_digit(plane, job.strips) * job.strip : 0) + within) * width;
    const bool exists = plane * job.extent[1] * job.extent[0] < job.results;
    count = exists ? static_cast<int>(std::clamp<Index>(job.extent[0] - column, 0, width)) : 0;
  }

  [[nodiscard]] SAMEBITS_FORCED std::byte* in(const Task& task, const Window& window) const {
    return task.element(window, 2, plane) + (row * window.stride[1]) + (column * window.stride[0]);
  }

  Index plane, row, column;
  int count;  ///< Of those that exist.
};

/// Calls `body(place)` for each of a thread's 2^`depth_bits` single elements.
template <class Body>
SAMEBITS_FORCED void for_own_elements(const Task& task, const Body& body) {
  const Index first = (Index{task.number} << (kGroupBits + task.job.depth_bits));
#pragma unroll 1
  for (int turn = 0; turn < (1 << task.job.depth_bits); ++turn) {
    const Place place(task.job, first + (Index{turn} * kGroupSize) + task.group.thread(), 1);
    if (place.count > 0) body(place);
  }
}

}  // namespace samebits::detail::gpu

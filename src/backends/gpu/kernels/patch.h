#pragma once

#include "backends/gpu/kernels/task.h"

namespace samebits::detail::gpu {

/// A thread's share of an element-wise job. Its group has 2^`height_bits` rows of 2^`width_bits`
/// columns of one plane, and deals their elements out in turn.
struct Patch {
  SAMEBITS_DEVICE explicit Patch(const Task& task) : plane(task.group.number()) {
    const Job& job = task.job;
    const Index left = take_digit(plane, blocks_of(job.extent[0], job.width_bits));
    const Index top = take_digit(plane, blocks_of(job.extent[1], job.height_bits));
#pragma unroll
    for (int e = 0; e < kPerThread; ++e) {
      const int number = task.group.thread() + (e * task.group.size());
      const int down = number >> job.width_bits;
      row[e] = (top << job.height_bits) + down;
      column[e] = (left << job.width_bits) + low_bits(number, job.width_bits);
      inside[e] =
          down < (1 << job.height_bits) && row[e] < job.extent[1] && column[e] < job.extent[0];
    }
  }

  /// Calls `body(e, row, column)` for each of its elements.
  template <class Body>
  SAMEBITS_DEVICE void for_each(const Body& body) const {
#pragma unroll
    for (int e = 0; e < kPerThread; ++e) {
      if (inside[e]) body(e, row[e], column[e]);
    }
  }

  Index plane;
  Registers<Index, kPerThread> row, column;
  Registers<bool, kPerThread> inside;
};

}  // namespace samebits::detail::gpu

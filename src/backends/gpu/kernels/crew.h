#pragma once

#include "backends/gpu/kernels/task.h"

namespace samebits::detail::gpu {

/// The 2^`width_bits` threads that share one matrix, right side or run of a sort. All the crews of
/// a group pass its barriers together.
struct Crew {
  SAMEBITS_FORCED explicit Crew(const Task& task)
      : size(1 << task.job.width_bits),
        member(task.group.thread() & (size - 1)),
        number(task.thread() >> task.job.width_bits) {}

  /// A place in shared memory for each member.
  template <class T>
  [[nodiscard]] SAMEBITS_FORCED T* cells(const Task& task) const {
    return task.room<T>() + (task.group.thread() - member);
  }

  int size, member;
  Index number;
};

/// The number of matrices in a job's batch.
SAMEBITS_FORCED Index batch_of(const Job& job) { return job.extent[2]; }

}  // namespace samebits::detail::gpu

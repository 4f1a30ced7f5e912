// How work would go on more cores than the machine has.
#pragma once

#include "core/thread_pool.h"

namespace samebits::detail {

/// While one lives, its thread runs the pool's tasks by itself, times each, and books it to the
/// worker that would have been free first.
class Rehearsal {
 public:
  Rehearsal();
  ~Rehearsal();
  Rehearsal(const Rehearsal&) = delete;
  Rehearsal& operator=(const Rehearsal&) = delete;

  /// Returns false, having run nothing, inside another job, as the pool does.
  bool try_run(int threads, Index tasks, TaskFunction function, const void* context);

  [[nodiscard]] Index barriers() const { return barriers_; }
  /// The time of all tasks.
  [[nodiscard]] double shared_seconds() const { return shared_seconds_; }
  /// That of each job's busiest worker, over all jobs.
  [[nodiscard]] double longest_seconds() const { return longest_seconds_; }

 private:
  Rehearsal* outer_;
  bool taken_ = false;
  Index barriers_ = 0;
  double shared_seconds_ = 0, longest_seconds_ = 0;
};

inline constinit thread_local Rehearsal* current_rehearsal = nullptr;

}  // namespace samebits::detail

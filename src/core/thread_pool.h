#pragma once

#include "core/dtype.h"

namespace samebits::detail {

inline constexpr int kMaxThreads = 1024;

/// Multiply-adds, or their like, below which a second thread costs more than it saves.
inline constexpr Index kWorkPerThread = 100'000;

using TaskFunction = void (*)(const void* context, Index task, int worker) noexcept;

void run_tasks(int threads, Index tasks, TaskFunction function, const void* context);

/// Calls `body(task, worker)` for every task below `tasks`, on at most `threads` threads, the
/// caller's among them, and returns when all are done. Calls that overlap in time have different
/// `worker`s, all below `threads`. `body` must not throw.
///
/// One pool serves the process, and is rebuilt after `fork`. A caller that finds it busy runs its
/// own tasks, which changes no result.
template <class Body>
void parallel_for(int threads, Index tasks, const Body& body) {
  const TaskFunction call = [](const void* context, Index task, int worker) noexcept {
    (*static_cast<const Body*>(context))(task, worker);
  };
  run_tasks(threads, tasks, call, &body);
}

}  // namespace samebits::detail

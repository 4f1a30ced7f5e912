#include "runtime/row_executor.h"

#include <algorithm>

#include "core/thread_pool.h"
#include "runtime/context.h"

namespace samebits::detail {
namespace {

// The rows are cut into units, at most this many for each thread. Threads then finish within a per
// cent or two of each other.
constexpr Index kUnitsPerThread = 64;

// Each task starts with a cold cache, so most tasks are this many units. Only the last are single.
constexpr Index kLongTask = 8;

// What one thread's tasks may hold in partials, if that still leaves it two.
constexpr Index kPartialBytesPerThread = Index{8} << 20;

class Schedule {
 public:
  Schedule(const RowPass::Size& size, int threads, Index most_tasks) {
    const Index affordable = kPartialBytesPerThread / std::max<Index>(1, size.partial_bytes);
    const Index most = std::min(threads * std::clamp<Index>(affordable, 2, kUnitsPerThread),
                                2 * size.work / kWorkPerThread);
    unit_leaves_ =
        Index(std::bit_ceil(std::uint64_t(ceil_div(size.leaves, std::min(most, most_tasks)))));
    units_ = ceil_div(size.leaves, unit_leaves_);
    long_tasks_ = std::max<Index>(0, (units_ / kLongTask) - threads);
  }

  [[nodiscard]] Index units() const { return units_; }
  [[nodiscard]] Index unit_leaves() const { return unit_leaves_; }
  [[nodiscard]] Index tasks() const { return task_at(units_); }

  [[nodiscard]] Index first_unit(Index task) const {
    return task + ((kLongTask - 1) * std::min(task, long_tasks_));
  }

  [[nodiscard]] Index task_at(Index unit) const {
    return unit - ((kLongTask - 1) * std::min(unit / kLongTask, long_tasks_));
  }

 private:
  Index unit_leaves_, units_, long_tasks_;
};

// Without totals, any run of rows will do, so the threads get equal ones.
void share_evenly(RowPass& pass, const RowPass::Size& size, int threads) {
  // Several each let a quick thread help a slow one, but every run packs its matrices anew.
  constexpr Index kAmpleWork = 40 * kWorkPerThread, kAmpleTiles = 4, kMostRounds = 16;
  const Index ample =
      std::min(size.work / kAmpleWork, size.leaves * size.leaf / (kAmpleTiles * size.tile));
  const Index rounds = std::clamp<Index>(ample / threads, 1, kMostRounds);
  const Index tasks = std::min(size.leaves, threads * rounds);
  pass.reserve(static_cast<int>(std::min<Index>(threads, tasks)), 1);
  parallel_for(threads, tasks, [&](Index task, int worker) {
    const Index first = size.leaves * task / tasks;
    pass.compute({first, (size.leaves * (task + 1) / tasks) - first}, 0, worker);
  });
}

}  // namespace

int threads_for(Index work) {
  return static_cast<int>(std::clamp<Index>(work / kWorkPerThread, 1, context().threads));
}

void ThreadExecutor::run(RowPass& pass) {
  const RowPass::Size size = pass.size();
  const int threads = most_threads_ == 1 ? 1 : std::min(most_threads_, threads_for(size.work));
  if (threads == 1) {
    pass.reserve(1, 1);
    return pass.compute({0, size.leaves}, 0, 0);
  }
  if (size.leaf < kLeaf) return share_evenly(pass, size, threads);
  const Schedule schedule(size, threads, most_tasks_);
  const Index tasks = schedule.tasks();
  pass.reserve(static_cast<int>(std::min<Index>(threads, tasks)), tasks);
  if (std::ssize(half_done_) < tasks) half_done_ = std::vector<std::atomic<bool>>(tasks);

  parallel_for(threads, tasks, [&](Index task, int worker) {
    const Index unit = schedule.first_unit(task);
    Index span = schedule.first_unit(task + 1) - unit;
    const Index first = unit * schedule.unit_leaves();
    pass.compute({first, std::min(span * schedule.unit_leaves(), size.leaves - first)}, task,
                 worker);
    for (; span < schedule.units(); span *= 2) {
      const Index left = unit & -(2 * span);
      if (left + span >= schedule.units()) continue;  // An odd one moves up unchanged.
      const Index right = schedule.task_at(left + span);
      if (!half_done_[right].exchange(true)) return;
      half_done_[right] = false;
      pass.merge(schedule.task_at(left), right);
    }
  });
}

}  // namespace samebits::detail

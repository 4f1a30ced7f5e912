#include "core/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>

#include "core/float_mode.h"
#include "core/interruption.h"

namespace samebits::detail {
namespace {

// An idle worker yields this many times, about a millisecond, before it sleeps. That bridges the
// optimiser's work between two evaluations, which is shorter than a wake-up.
constexpr int kYieldsBeforeSleep = 2000;

// Before that, and while a caller waits for its workers, they look this many times without a call
// to the system, for some microseconds. A yield takes as long as a dot product of 3,000 terms.
constexpr int kSpinsBeforeYield = 150;

template <class Condition>
void spin_until(Condition holds) {
  for (int spins = kSpinsBeforeYield; spins > 0 && !holds(); --spins) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    asm volatile("yield");
#endif
  }
}

class Pool {
 public:
  // Returns false, having run nothing, if another caller has the pool.
  bool try_run(int threads, Index tasks, TaskFunction function, const void* context) {
    if (taken_.exchange(true)) return false;
    grow(threads - 1);
    job_ = {threads, tasks, function, context, current_interruption};
    next_task_ = 0;
    open_ = true;
    ++generation_;
    if (sleepers_ > 0) {
      const std::scoped_lock lock(mutex_);
      wake_.notify_all();
    }
    work(0);
    // Only workers that joined in time are waited for, never one that is still waking up.
    open_ = false;
    spin_until([&] { return joined_ == 0; });
    for (; joined_ > 0; std::this_thread::yield())
      interrupted();  // Only the caller can notice one.
    taken_ = false;
    return true;
  }

 private:
  struct Job {
    int threads;
    Index tasks;
    TaskFunction function;
    const void* context;
    Interruption* interruption;
  };

  void grow(int workers) {
    try {
      for (; workers_ < workers; ++workers_) {
        std::thread(&Pool::serve, this, workers_ + 1, generation_.load()).detach();
      }
    } catch (const std::system_error&) {
      return;  // The system allows no more threads. Fewer give the same bits.
    }
  }

  void work(int worker) {
    for (Index task = next_task_++; task < job_.tasks; task = next_task_++) {
      job_.function(job_.context, task, worker);
    }
  }

  void await_change(std::uint64_t seen, int yields) {
    if (yields > 0) spin_until([&] { return generation_ != seen; });
    for (; yields > 0 && generation_ == seen; --yields) std::this_thread::yield();
    if (generation_ != seen) return;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    wake_.wait(lock, [&] { return generation_ != seen; });
    --sleepers_;
  }

  [[noreturn]] void serve(int worker, std::uint64_t seen) {
    const DefaultFloatMode mode;
    for (bool wanted = true;;) {
      await_change(seen, wanted ? kYieldsBeforeSleep : 0);
      seen = generation_;
      ++joined_;
      if (open_) {
        wanted = worker < job_.threads;
        current_interruption = job_.interruption;
        if (wanted) work(worker);
      }
      --joined_;
    }
  }

  Job job_{};  // Written only while the job is closed and nobody has joined it.
  int workers_ = 0;
  std::atomic<bool> taken_ = false;
  std::atomic<bool> open_ = false;
  std::atomic<int> joined_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::atomic<Index> next_task_ = 0;
  std::atomic<std::uint64_t> generation_ = 0;
  std::mutex mutex_;
  std::condition_variable wake_;
};

// Never destroyed, since its workers run until the process ends. A forked child has none of the
// workers, and may have inherited a held lock, so it starts a new pool over the old one.
Pool& the_pool() {
  static Pool* const pool = [] {
    pthread_atfork(nullptr, nullptr, [] { new (&the_pool()) Pool; });
    return new Pool;
  }();
  return *pool;
}

}  // namespace

void run_tasks(int threads, Index tasks, TaskFunction function, const void* context) {
  threads = static_cast<int>(std::min<Index>(threads, tasks));
  if (threads > 1 && the_pool().try_run(threads, tasks, function, context)) return;
  for (Index task = 0; task < tasks; ++task) function(context, task, 0);
}

}  // namespace samebits::detail

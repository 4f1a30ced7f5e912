#include "core/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>

#include "core/buffer.h"
#include "core/float_mode.h"
#include "core/interruption.h"
#include "core/rehearsal.h"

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

// A caller and one worker meet here, so no barrier makes all the cores wait for one cache line.
class alignas(2 * kCacheLine) Mailbox {
 public:
  void post() {
    if (state_.exchange(kPosted) != kAsleep) return;
    const std::scoped_lock lock(mutex_);
    wake_.notify_one();
  }

  // Whether the worker had yet to see the job, and now never will.
  bool take_back() { return state_ == kPosted && change(kPosted, kIdle); }

  void await_end() const {
    spin_until([&] { return state_ != kWorking; });
    for (; state_ == kWorking; std::this_thread::yield())
      interrupted();  // Only the caller can notice one.
  }

  void await_job() {
    do {
      spin_until([&] { return state_ == kPosted; });
      for (int yields = kYieldsBeforeSleep; yields > 0 && state_ != kPosted; --yields)
        std::this_thread::yield();
      if (state_ != kPosted) sleep();
    } while (!change(kPosted, kWorking));
  }

  void end_job() { state_.store(kIdle, std::memory_order_release); }

 private:
  enum State : std::uint8_t { kIdle, kAsleep, kPosted, kWorking };

  bool change(State from, State to) { return state_.compare_exchange_strong(from, to); }

  void sleep() {
    std::unique_lock lock(mutex_);
    if (change(kIdle, kAsleep)) wake_.wait(lock, [&] { return state_ != kAsleep; });
  }

  std::atomic<State> state_ = kIdle;
  std::mutex mutex_;
  std::condition_variable wake_;
};

// Each worker starts with the task of its own number, and so tends to read what it wrote in the job
// before. The other tasks go to whoever is free.
class Pool {
 public:
  // Returns false, having run nothing, if another caller has the pool.
  bool try_run(int threads, Index tasks, TaskFunction function, const void* context) {
    if (taken_.exchange(true)) return false;
    grow(threads - 1);
    const int helpers = std::min(threads - 1, static_cast<int>(mailboxes_.size()));
    job_ = {tasks, helpers + 1, function, context, current_interruption};
    next_task_.store(job_.threads, std::memory_order_relaxed);
    for (int i = 0; i < helpers; ++i) mailboxes_[i].post();
    work(0);
    // Only workers that joined in time are waited for, never one that is still waking up.
    for (int i = 0; i < helpers; ++i) {
      if (mailboxes_[i].take_back()) function(context, i + 1, 0);
    }
    for (int i = 0; i < helpers; ++i) mailboxes_[i].await_end();
    taken_.store(false, std::memory_order_release);
    return true;
  }

 private:
  struct Job {
    Index tasks;
    int threads;
    TaskFunction function;
    const void* context;
    Interruption* interruption;
  };

  void grow(int workers) {
    try {
      while (std::ssize(mailboxes_) < workers) {
        Mailbox* const mailbox = &mailboxes_.emplace_back();
        std::thread(&Pool::serve, this, static_cast<int>(mailboxes_.size()), mailbox).detach();
      }
    } catch (const std::system_error&) {
      mailboxes_.pop_back();  // The system allows no more threads. Fewer give the same bits.
    }
  }

  void work(int worker) {
    job_.function(job_.context, worker, worker);
    if (job_.tasks == job_.threads) return;
    for (Index task = next_task_++; task < job_.tasks; task = next_task_++) {
      job_.function(job_.context, task, worker);
    }
  }

  [[noreturn]] void serve(int worker, Mailbox* mailbox) {
    const DefaultFloatMode mode;
    for (;;) {
      mailbox->await_job();
      current_interruption = job_.interruption;
      work(worker);
      mailbox->end_job();
    }
  }

  std::atomic<bool> taken_ = false;
  std::deque<Mailbox> mailboxes_;
  alignas(kCacheLine) Job job_{};  // Written only while nobody works.
  alignas(kCacheLine) std::atomic<Index> next_task_ = 0;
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
  if (threads > 1 && current_rehearsal != nullptr) {
    if (current_rehearsal->try_run(threads, tasks, function, context)) return;
  } else if (threads > 1 && the_pool().try_run(threads, tasks, function, context)) {
    return;
  }
  for (Index task = 0; task < tasks; ++task) function(context, task, 0);
}

}  // namespace samebits::detail

// A plug-in whose device is the CPU, and whose kernels are translated PTX.
#include "ptx_runner.h"

#include <ucontext.h>

#include <algorithm>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <random>
#include <stdexcept>
#include <vector>

#include "backends/gpu/plugins/exports.h"

namespace samebits::detail::gpu {
namespace {

constexpr int kReturned = -1;
constexpr int kGarbage = 0xfd;  // What memory holds before it is written.

// One thread of a group. It switches by jumps, since swapcontext makes a system call each time.
struct Fiber {
  std::jmp_buf resume;
  int place;  // The barrier that it waits at.
  std::array<std::byte, 128 << 10> stack;
};

// Calls to a device do not overlap, so one group runs at a time.
struct Running {
  const ptx::Entry* entry;
  const Tables* tables;
  int job;
  ptx::Thread thread;
  std::jmp_buf scheduler;
  std::array<Fiber, kLargestGroup> fibers;
  alignas(16) std::array<std::byte, 48 << 10> shared;
} running;

void run_fiber() {
  for (;;) {
    ptx::barrier(kReturned);
    running.entry->run(running.thread, running.tables, &running.job);
  }
}

void create_fiber(int thread) {
  Fiber& fiber = running.fibers[thread];
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = fiber.stack.data(), .ss_size = fiber.stack.size()};
  makecontext(&context, run_fiber, 0);
  running.thread.tid = thread;
  if (_setjmp(running.scheduler) == 0) setcontext(&context);
}

int run_to_barrier(int thread) {
  running.thread.tid = thread;
  if (_setjmp(running.scheduler) == 0) _longjmp(running.fibers[thread].resume, 1);
  return running.fibers[thread].place;
}

const ptx::Entry& entry_for(const Launch& launch) {
  const bool has_one = launch.kernel == Kernel::convert || launch.kernel == Kernel::gather;
  for (const ptx::Entry& entry : ptx::entries()) {
    if (entry.kernel == static_cast<int>(launch.kernel) && (has_one || entry.dtype == launch.dtype))
      return entry;
  }
  throw std::runtime_error("the PTX lacks a kernel");
}

class Emulator {
 public:
  static int count() { return 1; }

  Emulator(int /*index*/, Facts& facts) {
    facts = {
        .memory_bytes = Index{8} << 30, .units = 132, .largest_group = 1024};  // An H100's units.
    for (int thread = 0; thread < kLargestGroup; ++thread) create_fiber(thread);
  }

  static void* allocate(Index bytes) {
    void* const address = std::aligned_alloc(256, bytes);
    return address == nullptr ? nullptr : std::memset(address, kGarbage, bytes);
  }
  static void release(void* address) { std::free(address); }
  static void zero(void* address, Index bytes) { std::memset(address, 0, bytes); }
  static void copy(const void* from, void* to, Index bytes, Crossing /*crossing*/) {
    std::memcpy(to, from, bytes);
  }
  static void forget(void* /*recording*/) {}
  static void wait() {}

  // Groups and threads run out of order, so that a missing barrier changes a result.
  void launch(Batch* batch) {
    std::vector<int> threads(batch->group_size);
    std::iota(threads.begin(), threads.end(), 0);
    running.tables = &batch->tables;
    running.thread.ntid = batch->group_size;
    running.thread.shared = reinterpret_cast<ptx::u64>(running.shared.data());
    for (running.job = 0; running.job < batch->count; ++running.job) {
      const Launch& each = batch->launches[running.job];
      if (each.groups < 1 || each.groups > INT32_MAX ||
          each.shared_bytes > std::ssize(running.shared))
        throw std::runtime_error("CUDA would refuse this launch");
      running.entry = &entry_for(each);
      std::ranges::shuffle(threads, random_);
      for (Index group = each.groups - 1; group >= 0; --group) {
        running.thread.ctaid = group;
        std::memset(running.shared.data(), kGarbage, each.shared_bytes);
        run_group(threads);
      }
    }
  }

 private:
  static void run_group(std::vector<int>& threads) {
    for (int place = 0; place != kReturned; std::ranges::reverse(threads)) {
      place = run_to_barrier(threads.front());
      for (const int thread : std::span(threads).subspan(1)) {
        if (run_to_barrier(thread) == place) continue;
        // The fibers are stranded, so no later launch could run.
        std::fputs("The threads of a group wait at different barriers.\n", stderr);
        std::abort();
      }
    }
  }

  std::minstd_rand random_;
};

}  // namespace
}  // namespace samebits::detail::gpu

void ptx::barrier(int place) {
  using namespace samebits::detail::gpu;
  Fiber& fiber = running.fibers[running.thread.tid];
  fiber.place = place;
  if (_setjmp(fiber.resume) == 0) _longjmp(running.scheduler, 1);
}

const samebits::detail::gpu::Plugin* samebits_plugin() {
  using namespace samebits::detail::gpu;
  return Exports<Emulator>::plugin();
}

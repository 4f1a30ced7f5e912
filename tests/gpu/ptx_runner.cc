// A plug-in whose device is the CPU, and whose kernels are translated PTX.
#include "ptx_runner.h"

#include <ucontext.h>

#include <algorithm>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <numeric>
#include <random>
#include <stdexcept>
#include <vector>

#include "backends/gpu/plugins/exports.h"

namespace samebits::detail::gpu {
namespace {

constexpr int kReturned = -1;
constexpr int kGarbage = 0xfd;  // What memory holds before it is written.

constexpr int kWarp = 32;

struct Copy {
  std::byte* to;
  const void* from;
  int bytes;
};

// One thread of a group. It switches by jumps, since swapcontext makes a system call each time.
struct Fiber {
  std::jmp_buf resume;
  int place;    // Where it waits: at a barrier, or below `kReturned` for its warp.
  bool is_odd;  // Whether it has taken part in an odd number of products.
  std::deque<std::vector<Copy>> copies;  // The last set is still open.
  std::array<std::byte, 256 << 10> stack;
};

// What a thread brings to a product of its warp.
struct Fragments {
  double upper, lower, right;
};

// Calls to a device do not overlap, so one group runs at a time.
struct Running {
  ptx::Entry entry;
  const Tables* tables;
  const Launch* launch;
  std::jmp_buf scheduler;
  std::array<Fiber, kGroupSize> fibers;
  std::array<std::array<Fragments, kGroupSize>, 2> fragments;
  alignas(16) std::array<std::byte, kMostSharedBytes> shared;
} running;

Fiber& own_fiber() { return running.fibers[ptx::thread.tid]; }

void run_fiber() {
  for (;;) {
    own_fiber().copies.resize(1);
    ptx::barrier(kReturned);
    running.entry(running.tables, running.launch);
  }
}

void create_fiber(int thread) {
  Fiber& fiber = running.fibers[thread];
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = fiber.stack.data(), .ss_size = fiber.stack.size()};
  makecontext(&context, run_fiber, 0);
  ptx::thread.tid = thread;
  if (_setjmp(running.scheduler) == 0) setcontext(&context);
}

int run_to_barrier(int thread) {
  ptx::thread.tid = thread;
  if (_setjmp(running.scheduler) == 0) _longjmp(running.fibers[thread].resume, 1);
  return running.fibers[thread].place;
}

// Those that it is given must all come to the same place.
template <class Run>
int run_together(std::span<const int> members, const Run& run) {
  const int place = run(members.front());
  for (const int member : members.subspan(1)) {
    if (run(member) == place) continue;
    // The fibers are stranded, so no later launch could run.
    std::fputs("The threads of a group wait at different barriers.\n", stderr);
    std::abort();
  }
  return place;
}

class Emulator {
 public:
  static int count() { return 1; }

  Emulator(int /*index*/, Facts& facts) {
    facts = {.memory_bytes = Index{8} << 30, .units = 30};
    ptx::thread.shared = reinterpret_cast<ptx::u64>(running.shared.data());
    std::iota(warps_.begin(), warps_.end(), 0);
    std::iota(lanes_.begin(), lanes_.end(), 0);
    for (int thread = 0; thread < kGroupSize; ++thread) create_fiber(thread);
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
  static void precede(std::intptr_t /*stream*/) {}
  static void wait(bool /*for_other_libraries*/) {}

  // Groups and threads run out of order, so that a missing barrier or wave changes a result.
  void launch(const Tables& tables, std::span<const Launch> launches) {
    running.tables = &tables;
    for (const Launch& each : launches) {
      if (each.groups < 1 || each.shared_bytes > std::ssize(running.shared))
        throw std::runtime_error("CUDA would refuse this launch");
      running.entry = ptx::entry_of(static_cast<int>(each.kernel));
      running.launch = &each;
      std::ranges::shuffle(warps_, random_);
      std::ranges::shuffle(lanes_, random_);
      const bool goes_back = random_() % 2 == 0;
      for (int done = 0; done < each.groups; ++done) {
        ptx::thread.ctaid = goes_back ? each.groups - 1 - done : done;
        std::memset(running.shared.data(), kGarbage, each.shared_bytes);
        run_group();
      }
    }
  }

 private:
  void run_group() {
    const auto run_warp = [&](int warp) {
      const auto run_lane = [&](int lane) { return run_to_barrier((warp * kWarp) + lane); };
      int place = run_together(lanes_, run_lane);
      while (place < kReturned) place = run_together(lanes_, run_lane);
      return place;
    };
    while (run_together(warps_, run_warp) != kReturned) {
      std::ranges::reverse(warps_);
      std::ranges::reverse(lanes_);
    }
  }

  std::array<int, kGroupSize / kWarp> warps_{};
  std::array<int, kWarp> lanes_{};
  std::minstd_rand random_;
};

}  // namespace
}  // namespace samebits::detail::gpu

namespace ptx {

using namespace samebits::detail::gpu;

void barrier(int place) {
  own_fiber().place = place;
  if (_setjmp(own_fiber().resume) == 0) _longjmp(running.scheduler, 1);
}

void start_copy(u32 to, u64 from, int bytes) {
  if ((to | from) % bytes != 0 || to + bytes > running.launch->shared_bytes) __builtin_trap();
  std::memset(&running.shared[to], kGarbage, bytes);
  own_fiber().copies.back().push_back({&running.shared[to], std::bit_cast<void*>(from), bytes});
}

void commit_copies() { own_fiber().copies.emplace_back(); }

void await_copies(std::size_t sets_left) {
  for (auto& sets = own_fiber().copies; sets.size() > sets_left + 1; sets.pop_front()) {
    for (const auto& [to, from, bytes] : sets.front()) std::memcpy(to, from, bytes);
  }
}

// Thread 4 g + t brings term t of rows g and g + 8 and of column g. It holds those rows' results in
// columns 2 t and 2 t + 1.
void multiply_add(int place, f64* results, f64 upper, f64 lower, f64 right) {
  auto& all = running.fragments[own_fiber().is_odd = !own_fiber().is_odd];
  all[thread.tid] = {upper, lower, right};
  barrier(kReturned - 1 - place);
  const u32 row = thread.tid / 4 * 4, columns = (thread.tid / kWarp * kWarp) + (thread.tid % 4 * 8);
  for (u32 i = 0; i < 4; ++i) {
    for (u32 term = 0; term < 4; ++term) {
      const Fragments& left = all[row + term];
      results[i] = std::fma(i < 2 ? left.upper : left.lower,
                            all[columns + (i % 2 * 4) + term].right, results[i]);
    }
  }
}

}  // namespace ptx

const samebits::detail::gpu::Plugin* samebits_plugin() {
  using namespace samebits::detail::gpu;
  return Exports<Emulator>::plugin();
}

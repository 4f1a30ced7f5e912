// The GPU kernels, written once. The plug-in that includes this file first defines its shim,
// `gpu::Group`:
//
//   thread(), number()       the thread within its group, and the group within its launch
//   barrier(), shared()      for the group's threads, and their memory
//   in_device_memory(n)      the pointer with this address
//   follow_earlier_work()    returns once earlier launches have written all that they will
//   fetch(to, from)          starts a copy into shared memory
//   end_fetches()            makes a set of those started since the last call
//   await_fetches<n>()       returns once the thread's sets have arrived, but for the last n
//   kHasTensorCores          whether `multiply_add` gives a warp four steps of 16 x 8 f64 chains
#pragma once

#include <utility>

#include "backends/gpu/kernels/elimination.h"
#include "backends/gpu/kernels/factors.h"
#include "backends/gpu/kernels/map.h"
#include "backends/gpu/kernels/matmul.h"
#include "backends/gpu/kernels/sequences.h"
#include "backends/gpu/kernels/triangular.h"

namespace samebits::detail::gpu {

template <Routine kRoutine, class T>
SAMEBITS_FORCED void run_routine(const Task& task) {
  if constexpr (kRoutine == Routine::map) map<T, false>(task);
  if constexpr (kRoutine == Routine::scatter) scatter<T>(task);
  if constexpr (kRoutine == Routine::reduce_along) reduce_along<T>(task);
  if constexpr (kRoutine == Routine::reduce_across) reduce_across<T>(task);
  if constexpr (kRoutine == Routine::merge) merge<T>(task);
  if constexpr (kRoutine == Routine::chain) chain<T>(task);
  if constexpr (kRoutine == Routine::spread) spread<T>(task);
  if constexpr (kRoutine == Routine::scatter_runs) scatter_runs<T>(task);
  if constexpr (std::is_floating_point_v<T>) {
    if constexpr (kRoutine == Routine::common_map) map<T, true>(task);
    if constexpr (kRoutine >= Routine::small_product && kRoutine <= Routine::large_product)
      matmul<T, kRoutine>(task);
    if constexpr (kRoutine == Routine::cholesky) cholesky<T>(task);
    if constexpr (kRoutine == Routine::clear_lower) clear_lower<T>(task);
    if constexpr (kRoutine == Routine::substitute) substitute<T>(task);
    if constexpr (kRoutine == Routine::eliminate) eliminate<T>(task);
    if constexpr (kRoutine == Routine::substitute_back) substitute_back<T>(task);
    if constexpr (kRoutine == Routine::factor) factor<T>(task);
  } else {
    // These read their dtypes from their windows.
    if constexpr (kRoutine == Routine::convert) convert(task);
    if constexpr (kRoutine == Routine::gather) gather(task);
    if constexpr (kRoutine == Routine::rank) rank(task);
    if constexpr (kRoutine == Routine::merge_runs) merge_runs(task);
  }
}

SAMEBITS_FORCED const Job& own_job(const Group& group) {
  return *reinterpret_cast<const Job*>(group.shared());
}

/// In line, each routine would keep some registers through all the others.
template <Routine kRoutine, class T>
SAMEBITS_APART void run_apart(Group group, int number) {
  run_routine<kRoutine, T>({group, own_job(group), number});
}

template <Kernel kKernel, Routine kRoutine, class T>
SAMEBITS_FORCED bool run_if_named(const Task& task, Routine routine) {
  constexpr DType kDType = sizeof(T) == 8 ? DType::f64 : DType::f32;
  if constexpr (kernel_of(kRoutine, kDType) == kKernel) {
    if (routine != kRoutine) return false;
    if constexpr (kKernel == Kernel::general) {
      run_apart<kRoutine, T>(task.group, task.number);
    } else {
      run_routine<kRoutine, T>(task);
    }
  }
  return kernel_of(kRoutine, kDType) == kKernel;
}

template <Kernel kKernel, int... kRoutines>
SAMEBITS_FORCED void run_job(const Task& task, std::integer_sequence<int, kRoutines...> /*all*/) {
  const Routine routine = task.job.routine;
  const bool moves_bits = routine == Routine::convert || routine == Routine::gather ||
                          routine == Routine::rank || routine == Routine::merge_runs;
  with_class(moves_bits ? DType::i64 : task.job.dtype, [&]<class T>(T) {
    (void)(run_if_named<kKernel, Routine{kRoutines}, T>(task, routine) || ...);
  });
}

/// Copies a job's record to shared memory, with an address in place of each window's offset.
SAMEBITS_FORCED void read_record(const Group& group, const Tables& tables, const Listing& listing) {
  constexpr int kWord = sizeof(Index), kFirstWindow = sizeof(Job) / kWord;
  constexpr int kWindowWords = sizeof(Window) / kWord;
  const auto* const record = reinterpret_cast<const Index*>(tables.records + listing.offset);
#pragma unroll 1
  for (int i = group.thread(); i < listing.bytes / kWord; i += kGroupSize) {
    Index word = record[i];
    const int after = i - kFirstWindow;
    if (after >= 0 && after % kWindowWords == 0 && after < listing.windows * kWindowWords) {
      const int base = reinterpret_cast<const Window*>(record + i)->base;
      word += std::bit_cast<Index>(base < kCarriedBases ? tables.carried[base]
                                                        : tables.bases[base - kCarriedBases]);
    }
    __builtin_memcpy(reinterpret_cast<Index*>(group.shared()) + i, &word, sizeof word);
  }
}

template <Kernel kKernel>
SAMEBITS_FORCED void run_kernel(const Group& group, const Tables& tables, const Launch& launch) {
  const Listing* listing = reinterpret_cast<const Listing*>(tables.records) + launch.first_job;
  for (int count = launch.in_turn ? 1 : launch.job_count; count > 1; count -= count / 2) {
    if (listing[count / 2].first_group <= group.number()) listing += count / 2;
  }
#pragma unroll 1
  for (int left = kKernel == Kernel::general && launch.in_turn ? launch.job_count : 1;;) {
    const Listing own = *listing++;
    read_record(group, tables, own);
    group.follow_earlier_work();
    group.barrier();
    run_job<kKernel>({group, own_job(group), group.number() - own.first_group},
                     std::make_integer_sequence<int, static_cast<int>(Routine::factor) + 1>());
    if (--left == 0) break;
    group.barrier();
  }
}

/// Calls `start` with a kernel as an `std::integral_constant`.
template <int kNumber = 0, class Start>
void with_kernel(Kernel kernel, const Start& start) {
  if (kernel == Kernel{kNumber}) return start(std::integral_constant<Kernel, Kernel{kNumber}>());
  if constexpr (kNumber + 1 < kKernelCount) with_kernel<kNumber + 1>(kernel, start);
}

}  // namespace samebits::detail::gpu

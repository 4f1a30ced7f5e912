// The GPU kernels, written once. The plug-in that includes this file first defines its shim,
// `gpu::Group`, which has `thread()`, `size()`, `number()`, `barrier()` and `shared<T>()`.
#pragma once

#include <utility>

#include "backends/gpu/kernels/elements.h"
#include "backends/gpu/kernels/elimination.h"
#include "backends/gpu/kernels/matmul.h"
#include "backends/gpu/kernels/reduce.h"
#include "backends/gpu/kernels/triangular.h"

namespace samebits::detail::gpu {

/// `T` is float or double, or the unsigned type of an integer, whose arithmetic wraps.
template <Kernel kKernel, class T>
SAMEBITS_INLINE void run_kernel(const Group& group, const Tables& tables, int job) {
  const Task task{group, tables, tables.jobs[job]};
  if constexpr (kKernel == Kernel::map) map<T>(task);
  if constexpr (kKernel == Kernel::convert) convert(task);
  if constexpr (kKernel == Kernel::gather) gather(task);
  if constexpr (kKernel == Kernel::scatter) scatter<T>(task);
  if constexpr (kKernel == Kernel::reduce_along) reduce_along<T>(task);
  if constexpr (kKernel == Kernel::reduce_across) reduce_across<T>(task);
  if constexpr (kKernel == Kernel::merge) merge<T>(task);
  if constexpr (kKernel == Kernel::narrow_matmul) matmul<T, 1>(task);
  if constexpr (kKernel == Kernel::wide_matmul) matmul<T, kChains>(task);
  if constexpr (kKernel == Kernel::cholesky_update) cholesky_update<T>(task);
  if constexpr (kKernel == Kernel::cholesky_panel) cholesky_panel<T>(task);
  if constexpr (kKernel == Kernel::substitute) substitute<T>(task);
  if constexpr (kKernel == Kernel::solve) solve<T>(task);
}

template <Kernel kKernel, class T>
struct Instance {};

/// Calls `start` with the instance of `run_kernel` that a launch needs.
template <int kNumber = 0, class Start>
void with_instance(const Launch& launch, const Start& start) {
  constexpr auto kKernel = static_cast<Kernel>(kNumber);
  if (launch.kernel != kKernel) {
    if constexpr (kNumber + 1 < kKernelCount) with_instance<kNumber + 1>(launch, start);
  } else if constexpr (kKernel == Kernel::convert || kKernel == Kernel::gather) {
    start(Instance<kKernel, double>());  // They read the dtypes from their windows.
  } else if (is_float(launch.dtype)) {
    if (launch.dtype == DType::f64) return start(Instance<kKernel, double>());
    start(Instance<kKernel, float>());
  } else if constexpr (kKernel >= Kernel::reduce_along && kKernel <= Kernel::merge) {
    if (launch.dtype == DType::i64) return start(Instance<kKernel, std::uint64_t>());
    start(Instance<kKernel, std::uint32_t>());
  }
}

}  // namespace samebits::detail::gpu

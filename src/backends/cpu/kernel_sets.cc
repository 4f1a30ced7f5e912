// Joins the families of kernels, for the instruction sets that the processor has.
#define SAMEBITS_KERNELS "backends/cpu/kernel_set-inl.h"
#include "backends/cpu/cpu.h"
#include "backends/cpu/targets.h"

namespace samebits::detail {

// The compiler is asked about the processor, since Highway's own answer needs its shared library,
// which in version 1.0 spends 5 ms on calibrating a timer whenever it is loaded.
std::vector<KernelSet> cpu_kernels() {
  std::vector<KernelSet> sets;
#if HWY_ARCH_X86
  __builtin_cpu_init();
#endif
#if HWY_TARGETS & HWY_AVX3
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512cd")) {
    sets.push_back(N_AVX3::kernel_set("avx512"));
  }
#endif
#if HWY_TARGETS & HWY_AVX2
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")) {
    sets.push_back(N_AVX2::kernel_set("avx2"));
  }
#endif
  for (KernelSet& set : sets) set.generates_code = true;
#if HWY_TARGETS & HWY_NEON
  sets.push_back(N_NEON::kernel_set("neon"));  // Every AArch64 processor has it.
#endif
  sets.push_back(scalar::one_lane::kernel_set("scalar"));
  return sets;
}

}  // namespace samebits::detail

// Gathers, scatters, running totals, sorting, and reductions of integers.

// clang-format off
#include "backends/cpu/totals-inl.h"
#include "backends/cpu/quicksort-inl.h"
#include "backends/cpu/cumulative-inl.h"
// clang-format on

// NOLINTNEXTLINE(misc-definitions-in-headers): one source includes it.
void add_sequences(KernelSet& set) {
  set.for_all_types([]<class T>(T, TypedKernels& kernels) {
    kernels[Kind::gather].prepare = prepare_gather;
    kernels[Kind::scatter].prepare = prepare_scatter<T>;
    kernels[Kind::sequence].prepare = prepare_sequence<T>;
    if constexpr (std::is_integral_v<T>)
      kernels[Kind::reduce].prepare = prepare_integer_reduction<T>;
  });
}

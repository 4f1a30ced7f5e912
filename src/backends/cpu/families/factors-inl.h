// Factorisations and solves.

// clang-format off
#include "backends/cpu/triangular-inl.h"
#include "backends/cpu/elimination-inl.h"
// clang-format on

template <class T>
Workspace prepare_solve(Call& call, Kernel& /*kernel*/) {
  return {call.extent[1] * call.extent[1] * Index{sizeof(T)}};
}

void add_factors(KernelSet& set) {
  set.for_floats([]<class T>(T, TypedKernels& kernels) {
    kernels[Kind::cholesky] = {cholesky<T>};
    kernels[Kind::substitute] = {substitute<T>};
    kernels[Kind::solve] = {solve<T>, prepare_solve<T>};
  });
}

// Factorisations and solves. They need matrix_prelude.h.

// clang-format off
#include "backends/cpu/matrix_kernels-inl.h"
#include "backends/cpu/triangular-inl.h"
// clang-format on

// NOLINTNEXTLINE(misc-definitions-in-headers): one source includes it.
void add_factors(KernelSet& set) {
  set.for_floats([&]<class T>(T, TypedKernels& kernels) {
    kernels[Kind::cholesky] = {cholesky<T>};
    kernels[Kind::substitute] = {substitute<T>};
    add_factorisations<T, subtract_product<T>, rotate_rows<T>>(set, kernels);
  });
}

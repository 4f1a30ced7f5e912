// Large matrix products of floats. They need matrix_prelude.h.

// clang-format off
#include "backends/cpu/strip_kernels-inl.h"
#include "backends/cpu/packing-inl.h"
#include "backends/cpu/blocked-inl.h"
// clang-format on

// NOLINTBEGIN(misc-definitions-in-headers): one source includes it.
void multiply(const Product<double>& product) { multiply_in_blocks(product); }
void multiply(const Product<float>& product) { multiply_in_blocks(product); }
// NOLINTEND(misc-definitions-in-headers)

#pragma once

#include "backends/host/kernels.h"
#include "tests/support/support.h"

namespace samebits::detail {

/// The CPU kernels on emulated 64-byte vectors with 32 registers. They take the paths of AVX-512 on
/// any machine.
KernelSet wide_kernels();

/// Every available back end, and one with the kernels above.
const std::vector<const Backend*>& backends_under_test();

/// Expects each of them to give the bits of the reference back end without any pass: on one thread
/// with the library's passes, and on three with those of a user's function.
void expect_conformance(const Tensors& outputs);

}  // namespace samebits::detail

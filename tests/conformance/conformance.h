#pragma once

#include "backends/host/kernels.h"
#include "tests/support/support.h"

namespace samebits::detail {

/// The CPU kernels on emulated 64-byte vectors with 32 registers. They take the paths of AVX-512 on
/// any machine.
KernelSet wide_kernels();

/// The device that the variable SAMEBITS_TEST_DEVICE names, or null if that is not set.
const Backend* gpu_under_test();

/// Every back end of the host, and one with the kernels above. With a GPU under test, they are the
/// CPU's and that GPU's, with launches cut as for several sizes of GPU.
const std::vector<const Backend*>& backends_under_test();

/// Expects each of them to give the bits of the reference back end without any pass: on one thread
/// with the library's passes, and on three with those of a user's function.
void expect_conformance(const Tensors& outputs);

}  // namespace samebits::detail

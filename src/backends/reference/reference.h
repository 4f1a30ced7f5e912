#pragma once

#include "backends/host/kernels.h"

namespace samebits::detail {

/// Plain scalar loops: the definition that every other back end must match, bit for bit.
KernelSet reference_kernels();

}  // namespace samebits::detail

// The kernels that every back end on the host shares. They move numbers, or work on integers, so
// no instruction set could change their results.
#pragma once

#include "backends/host/kernels.h"

namespace samebits::detail {

/// Fills in convert, gather and scatter for every dtype, and all that the integer dtypes have.
KernelSet with_shared_kernels(KernelSet set);

}  // namespace samebits::detail

// A radix sort. It has no use for vectors, so one kernel serves every instruction set.
#pragma once

#include "backends/host/kernels.h"

namespace samebits::detail {

Workspace prepare_argsort(Call& call, Kernel& kernel);

}  // namespace samebits::detail

// A gather only moves numbers, so one kernel serves every instruction set.
#pragma once

#include "backends/host/kernels.h"

namespace samebits::detail {

Workspace prepare_gather(Call& call, Kernel& kernel);

}  // namespace samebits::detail

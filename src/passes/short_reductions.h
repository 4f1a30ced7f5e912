#pragma once

#include "passes/rules.h"

namespace samebits::detail {

/// Many reductions of a few terms each, as element-wise steps in the same order.
Tensor unroll_short_reduction(const Match& match);

}  // namespace samebits::detail

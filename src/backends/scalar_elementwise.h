// The element-wise primitives on plain floats.
#pragma once

#include "graph/primitives.h"
#include "math/scalar.h"

namespace samebits::detail::scalar {

#include "backends/elementwise-inl.h"

}  // namespace samebits::detail::scalar

#pragma once

#include "graph/body.h"

namespace samebits::detail {

/// Whether two traces of a function have the same operations and constants, and capture the same
/// tensors. The functions of callbacks and of derivative rules are not compared.
bool same_bodies(const Body& a, const Body& b);

}  // namespace samebits::detail

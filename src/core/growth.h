#pragma once

#include "core/buffer.h"

namespace samebits::detail {

/// Makes a buffer on the host at least that long. It must be empty or from an earlier call, and
/// have no other owner. A large one keeps its pages, so it is never held twice. If the system
/// refuses, it stays as it was.
[[nodiscard]] bool grow_host(Buffer& buffer, Index bytes);

}  // namespace samebits::detail

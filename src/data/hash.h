#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/buffer.h"
#include "runtime/row_executor.h"

namespace samebits::detail {

/// In lower-case hexadecimal.
std::string sha256(std::string_view bytes);

/// A tree hash of some row-major arrays in host memory, each of `rows` rows, in hexadecimal. A leaf
/// is the XXH3-128 of its rows' hashes from each array, and a node that of its two children.
std::string digest_rows(std::span<const Region> arrays, Index rows, RowExecutor& executor);

}  // namespace samebits::detail

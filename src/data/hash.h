#pragma once

#include <string>
#include <string_view>

#include "data/row_block.h"
#include "runtime/row_executor.h"

namespace samebits::detail {

/// In lower-case hexadecimal.
std::string sha256(std::string_view bytes);

/// XXH3-128, as 16 bytes.
std::string digest(std::string_view bytes);

/// A tree hash of the rows, as 16 bytes. A leaf is the XXH3-128 of its rows' hashes from each
/// array, and a node that of its two children. Sparse features are hashed row by row: the count of
/// the entries, their columns and their values.
std::string digest_rows(const RowBlock& rows, RowExecutor& executor);
std::string join_digests(std::string_view left, std::string_view right);

std::string hexadecimal(std::string_view bytes);

}  // namespace samebits::detail

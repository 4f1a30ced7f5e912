// LIBSVM text: on each line a label, and then INDEX:VALUE for the features that are not 0.
#pragma once

#include "data/table.h"

namespace samebits::detail {

inline constexpr std::string_view kLibsvmLabel = "label";

/// From the first bytes of a file.
bool looks_like_libsvm(std::string_view start);

/// The table has the column `kLibsvmLabel`, and sparse cells whose columns are the indices.
Table parse_libsvm(std::string_view text, std::string source, Index lines_before);

}  // namespace samebits::detail

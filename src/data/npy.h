#pragma once

#include <string_view>

#include "data/files.h"
#include "data/table.h"

namespace samebits::detail {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// Reads what follows the magic bytes: a vector or a matrix of floats, integers or booleans, in
/// either byte order and either memory order.
Table read_npy(InputFile& file);

}  // namespace samebits::detail

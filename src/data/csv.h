#pragma once

#include <string>

#include "data/table.h"

namespace samebits::detail {

/// Parses UTF-8 text with a header line, as RFC 4180 with any line ending. The delimiter is the
/// commonest of comma, tab, semicolon and bar in the header. Blank lines and the spaces around a
/// cell are dropped.
Table parse_csv(std::string text, std::string source);

}  // namespace samebits::detail

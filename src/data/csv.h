#pragma once

#include <string>

#include "data/table.h"

namespace samebits::detail {

/// Parses UTF-8 text with a header line, as RFC 4180 with any line ending. The delimiter is the
/// commonest of comma, tab, semicolon and bar in the header. Blank lines and the spaces around a
/// cell are dropped.
///
/// If the rows are a later part of a file, `lines_before` have been left out after the header.
Table parse_csv(std::string text, std::string source, Index lines_before = 0, bool is_last = true);

/// The commonest in the header.
char find_delimiter(std::string_view text);

}  // namespace samebits::detail

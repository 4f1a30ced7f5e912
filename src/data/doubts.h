// Warnings of cells that have two readings. Each names the option that gives the other one.
#pragma once

#include "data/levels.h"

namespace samebits::detail {

/// Of a column that is fitted as amounts, though it has cells such as 007 or 2-.
void warn_of_codes_as_amounts(const std::string& name, const Survey& survey);

/// Of a column that is levels only because of words such as "." among its numbers.
void warn_of_marks_as_levels(const std::string& name, const Survey& survey);

/// Of an NA that is missing among codes like it.
void warn_of_level_as_mark(const std::string& place, const Survey& survey, const Levels& levels);

/// Of different cells that are one level, such as 1.1 and 1.10, and of 007 and 7 as two.
void warn_of_merged_levels(const std::string& place, const Survey& survey, const Levels& levels);

}  // namespace samebits::detail

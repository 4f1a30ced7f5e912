// Warnings of columns that can be fitted, but that are seldom meant as they are read.
#pragma once

#include "data/levels.h"

namespace samebits::detail {

/// Takes the range of numbers that count up, or that have a name such as "loan_id" or "Due date".
void look_at_suspect(Survey& survey, ColumnRef column, std::span<const Index> rows);

/// Of numbers that look like identifiers or dates.
void warn_of_suspect_numbers(const std::string& name, const Survey& survey);

/// Of levels that look like identifiers, dates or numbers with a unit. Says whether they do.
bool warn_of_suspect_text(const Survey& survey, const Levels& levels, Index rows);

/// Of a "Total", and of two that differ only in letter case, Unicode form, spaces or a last full
/// stop.
void warn_of_odd_levels(const std::string& place, const Levels& levels);

}  // namespace samebits::detail

// Warnings of columns that can be fitted, but that are seldom meant as they are read.
#pragma once

#include "data/levels.h"

namespace samebits::detail {

/// Such as "customer_id" or "Start date". Its range must be taken.
bool has_suspect_name(std::string_view name);

/// Of numbers that look like identifiers or dates.
void warn_of_suspect_numbers(const std::string& name, const Survey& survey);

/// Of levels that look like identifiers, dates or numbers with a unit. Says whether they do.
bool warn_of_suspect_text(const Survey& survey, const Levels& levels, Index rows);

/// Of two that differ only in letter case, Unicode form, spaces or a last full stop.
void warn_of_near_levels(const std::string& place, const Levels& levels);

}  // namespace samebits::detail

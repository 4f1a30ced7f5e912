// What kind of cells a column holds.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "data/table.h"

namespace samebits::detail {

struct Survey {
  Index numbers = 0, words = 0;
  Index first_word = -1;  ///< A row.
};

/// Surveys every column, over `rows`.
std::vector<Survey> survey_columns(const Table& table, std::span<const Index> rows);

/// Whether a column is text. Throws if it is numbers with stray words among them, or numbers in a
/// form that is not read, such as 1,5 or 12%: taking those as levels would misread them in silence.
bool is_text(ColumnRef column, const Survey& survey, std::span<const Index> rows);

/// The number in a cell, or NaN if it is missing. Throws for a word, or a number beyond `dtype`.
double require_number(ColumnRef column, Index row, DType dtype);

}  // namespace samebits::detail

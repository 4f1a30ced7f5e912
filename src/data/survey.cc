#include "data/survey.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/error.h"
#include "core/interruption.h"
#include "core/text.h"

namespace samebits::detail {
namespace {

// Digits, with signs, separators and currency marks around and among them.
bool looks_like_number(std::string_view text) {
  constexpr std::array<std::string_view, 14> kMarks = {
      ",", ".", "'", " ", "%", "$", "(", ")", "€", "£", "¥", "\u2212", "\u00a0", "\u202f"};
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  if (text.empty() || is_letter(text.front())) return false;
  bool digits = false;
  while (!text.empty()) {
    const auto* const mark =
        std::ranges::find_if(kMarks, [&](auto m) { return text.starts_with(m); });
    const bool digit = text.front() >= '0' && text.front() <= '9';
    const bool sign = text.front() == '-' || text.front() == '+';
    if (!digit && mark == kMarks.end() && (!sign || digits)) return false;
    digits = digits || digit;
    text.remove_prefix(mark == kMarks.end() ? 1 : mark->size());
  }
  return digits;
}

// Many different numbers among very few different words, such as "?" for a value that is missing.
bool has_placeholders(ColumnRef column, const Survey& survey, std::span<const Index> rows) {
  constexpr std::size_t kNumbersPerWord = 5;
  if (survey.numbers == 0) return false;
  std::set<double> numbers;
  std::set<std::string> words;
  for (const Index row : rows) {
    if (std::isfinite(column.number(row))) numbers.insert(column.number(row));
    if (std::isinf(column.number(row))) words.insert(column.text(row));
  }
  return numbers.size() > kNumbersPerWord * words.size();
}

}  // namespace

std::vector<Survey> survey_columns(const Table& table, std::span<const Index> rows) {
  std::vector<Survey> surveys(table.width());
  for (const Index row : rows) {
    for (Index column = 0; column < table.width(); ++column) {
      const double value = table.number(row, column);
      Survey& survey = surveys[column];
      if (std::isfinite(value)) ++survey.numbers;
      if (std::isinf(value) && survey.words++ == 0) survey.first_word = row;
    }
    stop_if_interrupted();
  }
  return surveys;
}

bool is_text(ColumnRef column, const Survey& survey, std::span<const Index> rows) {
  if (survey.words == 0) return false;
  if (!column.table->is_written(column.index))
    require_number(column, survey.first_word, DType::f64);
  const Index formatted = std::ranges::count_if(rows, [&](Index row) {
    return std::isinf(column.number(row)) &&
           looks_like_number(column.table->written(row, column.index));
  });
  if (survey.numbers + formatted <= survey.words - formatted &&
      !has_placeholders(column, survey, rows))
    return true;
  const std::string place = column.place(survey.first_word);
  const std::string word = column.text(survey.first_word);
  if (looks_like_number(word)) {
    fail("{}: {} is not a plain number\nWrite numbers like 1234.5, or pass --categorical {}.",
         place, quote(word), quote(column.name()));
  }
  fail("{}: {} is not a number, though {} {}\nCorrect it, or pass --categorical {}.", place,
       quote(word), counted(survey.numbers, "other cell"), survey.numbers == 1 ? "is" : "are",
       quote(column.name()));
}

double require_number(ColumnRef column, Index row, DType dtype) {
  const double value = column.number(row);
  if (std::isinf(value)) {
    fail("{}: {} is not a finite number", column.place(row), quote(column.text(row)));
  }
  if (dtype == DType::f32 && std::abs(value) > std::numeric_limits<float>::max()) {
    fail("{}: {} is too large for f32", column.place(row), value);
  }
  return value;
}

}  // namespace samebits::detail

#include "data/survey.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_set>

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
bool has_placeholders(const Survey& survey) {
  constexpr std::size_t kNumbersPerWord = 5;
  if (survey.numbers == 0) return false;
  std::set<double> numbers;
  std::size_t words = 0;
  for (const std::string& cell : survey.spellings) {
    if (const double value = parse_cell(cell); std::isfinite(value)) {
      numbers.insert(value);
    } else {
      ++words;
    }
  }
  return numbers.size() > kNumbersPerWord * words;
}

void count_word(Survey& survey, ColumnRef column, Index row) {
  if (survey.words++ == 0) {
    survey.first_word = column.text(row);
    survey.first_word_place = column.place(row);
  }
  survey.is_array = !column.table->is_written(column.index);
  if (survey.is_array || looks_like_number(column.table->written(row, column.index)))
    ++survey.formatted;
}

}  // namespace

void Survey::join(const Survey& later, Index most) {
  if (words == 0) {
    is_array = later.is_array;
    first_word = later.first_word;
    first_word_place = later.first_word_place;
  }
  seen += later.seen;
  numbers += later.numbers;
  words += later.words;
  formatted += later.formatted;
  least = std::min(least, later.least);
  greatest = std::max(greatest, later.greatest);
  whole = whole && later.whole;
  std::vector<std::string> both;
  std::ranges::set_union(spellings, later.spellings, std::back_inserter(both));
  too_many = too_many || later.too_many || std::ssize(both) > most;
  spellings = too_many ? std::vector<std::string>() : std::move(both);
}

std::vector<Survey> survey_columns(const Table& table, std::span<const Index> rows) {
  std::vector<Survey> surveys(table.width());
  std::vector<Index> numbers(table.width());
  for (const Index row : rows) {
    for (Index column = 0; column < table.width(); ++column) {
      const double value = table.number(row, column);
      if (std::isfinite(value)) ++numbers[column];
      if (std::isinf(value)) count_word(surveys[column], {&table, column}, row);
    }
    stop_if_interrupted();
  }
  for (Index column = 0; column < table.width(); ++column)
    surveys[column].numbers = numbers[column];
  return surveys;
}

void look_closer(Survey& survey, ColumnRef column, std::span<const Index> rows, Index most) {
  const Table& table = *column.table;
  std::unordered_set<std::string_view> spellings;
  std::unordered_set<double> numbers;  // Of an array.
  for (const Index row : rows) {
    const double value = column.number(row) + 0.0;
    if (std::isnan(value)) continue;
    ++survey.seen;
    survey.least = std::min(survey.least, value);
    survey.greatest = std::max(survey.greatest, value);
    survey.whole = survey.whole && value == std::floor(value);
    if (survey.too_many) continue;
    if (table.is_written(column.index)) {
      spellings.insert(table.written(row, column.index));
    } else {
      numbers.insert(value);
    }
    survey.too_many = std::ssize(spellings) + std::ssize(numbers) > most;
  }
  if (survey.too_many) return;
  survey.spellings.assign(spellings.begin(), spellings.end());
  for (const double number : numbers) survey.spellings.push_back(fmt::format("{}", number));
  std::ranges::sort(survey.spellings);
}

bool is_text(const std::string& name, const Survey& survey) {
  if (survey.words == 0) return false;
  if (survey.is_mostly_words() && !has_placeholders(survey)) return true;
  const std::string& place = survey.first_word_place;
  const std::string& word = survey.first_word;
  if (survey.is_array) fail("{}: {} is not a finite number", place, quote(word));
  if (looks_like_number(word)) {
    fail("{}: {} is not a plain number\nWrite numbers like 1234.5, or pass --categorical {}.",
         place, quote(word), quote(name));
  }
  fail("{}: {} is not a number, though {} {}\nCorrect it, or pass --categorical {}.", place,
       quote(word), counted(survey.numbers, "other cell"), survey.numbers == 1 ? "is" : "are",
       quote(name));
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

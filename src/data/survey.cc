#include "data/survey.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "core/error.h"
#include "core/interruption.h"
#include "core/text.h"
#include "data/missing.h"

namespace samebits::detail {
namespace {

// Digits, with signs, separators and currency marks around and among them.
bool looks_like_number(std::string_view text) {
  constexpr std::array<std::string_view, 14> kMarks = {
      ",", ".", "'", " ", "%", "$", "(", ")", "€", "£", "¥", "\u2212", "\u00a0", "\u202f"};
  if (text.empty() || is_letter(text.front()) || looks_like_date(text)) return false;
  bool digits = false;
  while (!text.empty()) {
    const auto* const mark =
        std::ranges::find_if(kMarks, [&](auto m) { return text.starts_with(m); });
    const bool digit = is_digit(text.front());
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
  if (survey.numbers == survey.truths) return false;
  std::set<double> numbers;
  std::size_t words = 0;
  for (const Spelling& cell : survey.spellings) {
    if (std::isfinite(cell.value)) {
      numbers.insert(cell.value);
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
  const std::int32_t code = column.code(row);
  survey.is_array = code == Words::kNone;
  if (survey.is_array || looks_like_number(column.table->words[column.index].texts[code]))
    ++survey.formatted;
}

void count_cell(Survey& survey, ColumnRef column, Index row) {
  const double value = column.number(row);
  if (std::isinf(value)) return count_word(survey, column, row);
  if (std::isnan(value)) return;
  ++survey.numbers;
  const std::int32_t code = column.code(row);
  if (code == Words::kNone) return;
  const std::string& text = column.table->words[column.index].texts[code];
  if (is_letter(text[0])) ++survey.truths;
  if (text.back() == '-' && !looks_like_grade(text)) {
    ++survey.debits;
  } else if (survey.first_code.empty() && (text.back() == '-' || leading_zeros(text) > 0)) {
    survey.first_code = text;
    survey.first_code_place = column.place(row);
  }
}

// Returns the cell's number.
double widen_range(Survey& survey, ColumnRef column, Index row) {
  const double value = column.number(row) + 0.0;
  if (std::isnan(value)) return value;
  if (survey.first_place.empty()) survey.first_place = column.place(row);
  survey.least = std::min(survey.least, value);
  survey.greatest = std::max(survey.greatest, value);
  survey.whole = survey.whole && value == std::floor(value);
  return value;
}

// The columns that have no text, in runs that can be checked at once.
std::vector<std::pair<Index, Index>> runs_of_numbers(const Table& table) {
  std::vector<std::pair<Index, Index>> runs;
  for (Index column = 0; table.dtype == DType::f64 && column < table.width(); ++column) {
    if (!table.words.empty() && !table.words[column].codes.empty()) continue;
    if (runs.empty() || runs.back().second != column) runs.emplace_back(column, column);
    ++runs.back().second;
  }
  return runs;
}

// Throws if the word is a number with another decimal mark, or with either.
void refuse_other_decimal(const std::string& place, std::string_view word) {
  const double point = read_cell(word, Decimal::point).value;
  const double comma = read_cell(word, Decimal::comma).value;
  if (std::isfinite(point) && std::isfinite(comma) && point != comma) {
    fail(
        "{}: {} is {} with a decimal point, and {} with a decimal comma\nPass --decimal point or "
        "--decimal comma.",
        place, quote(word), point, comma);
  }
  if (std::isfinite(point) != std::isfinite(comma)) {
    const auto* const mark = std::isfinite(point) ? "point" : "comma";
    fail(
        "{0}: {1} needs a decimal {2}, which the column is not read with\nCorrect it, or pass "
        "--decimal {2} if the whole file is so.",
        place, quote(word), mark);
  }
}

}  // namespace

void Survey::join(const Survey& later, Index most) {
  if (words == 0) {
    is_array = later.is_array;
    first_word = later.first_word;
    first_word_place = later.first_word_place;
  }
  if (first_place.empty()) first_place = later.first_place;
  if (first_code.empty()) {
    first_code = later.first_code;
    first_code_place = later.first_code_place;
  }
  code_like_mark = std::max(code_like_mark, later.code_like_mark);
  is_rounded = is_rounded || later.is_rounded;
  debits += later.debits;
  counters += later.counters;
  seen += later.seen;
  numbers += later.numbers;
  words += later.words;
  formatted += later.formatted;
  truths += later.truths;
  least = std::min(least, later.least);
  greatest = std::max(greatest, later.greatest);
  whole = whole && later.whole;
  std::vector<Spelling> both;
  std::ranges::set_union(spellings, later.spellings, std::back_inserter(both), {}, &Spelling::text,
                         &Spelling::text);
  too_many = too_many || later.too_many || std::ssize(both) > most;
  spellings = too_many ? std::vector<Spelling>() : std::move(both);
}

std::vector<Survey> survey_columns(const Table& table, std::span<const Index> rows) {
  std::vector<Survey> surveys(table.width());
  const auto runs = runs_of_numbers(table);
  std::vector<Index> whole_rows(runs.size());
  for (const Index row : rows) {
    Index column = 0;
    const auto count_until = [&](Index end) {
      for (; column < end; ++column) count_cell(surveys[column], {&table, column}, row);
    };
    for (std::size_t i = 0; i < runs.size(); ++i) {
      const auto [first, end] = runs[i];
      count_until(first);
      if (!are_within(table.row(row).subspan(first, end - first), largest_of(DType::f64))) continue;
      ++whole_rows[i];
      column = end;
    }
    count_until(table.width());
    stop_if_interrupted();
  }
  for (std::size_t i = 0; i < runs.size(); ++i) {
    for (Index column = runs[i].first; column < runs[i].second; ++column)
      surveys[column].numbers += whole_rows[i];
  }
  return surveys;
}

void take_range(Survey& survey, ColumnRef column, std::span<const Index> rows) {
  for (const Index row : rows) widen_range(survey, column, row);
}

void look_closer(Survey& survey, ColumnRef column, std::span<const Index> rows, Index most) {
  const Table& table = *column.table;
  const std::span<const std::string> texts =
      table.words.empty() ? std::span<const std::string>() : table.words[column.index].texts;
  // Among all the texts, since the rows that have it may have been dropped for it.
  for (const std::string& text : texts) {
    if (text == "NA" || text == "NAN")
      survey.code_like_mark = std::max(survey.code_like_mark, text);
  }
  std::vector<bool> is_known(texts.size());
  std::unordered_map<std::string_view, double> spellings;
  std::unordered_set<double> numbers;  // Those that have no text.
  for (const Index row : rows) {
    // A text that is known needs no look at the numbers, which lie a row apart.
    const std::int32_t code = column.code(row);
    if (code != Words::kNone && is_known[code]) {
      ++survey.seen;
      continue;
    }
    const double value = widen_range(survey, column, row);
    if (std::isnan(value)) continue;
    ++survey.seen;
    if (survey.too_many) continue;
    if (code == Words::kNone) {
      numbers.insert(value);
      survey.is_rounded = survey.is_rounded || std::abs(value) >= kExactIntegers;
    } else {
      is_known[code] = true;
      spellings.emplace(texts[code], value);
    }
    survey.too_many = std::ssize(spellings) + std::ssize(numbers) > most;
  }
  if (survey.too_many) return;
  std::vector<Spelling>& all = survey.spellings;
  all.reserve(spellings.size() + numbers.size());
  for (const auto& [text, value] : spellings) all.push_back({std::string(text), value});
  for (const double number : numbers) all.push_back({fmt::format("{}", number), number});
  std::ranges::sort(all, {}, &Spelling::text);
  all.erase(std::ranges::unique(all, {}, &Spelling::text).begin(), all.end());
}

bool is_text(const std::string& name, const Survey& survey) {
  if (survey.words == 0) return false;
  if (survey.is_mostly_words() && !has_placeholders(survey)) return true;
  const std::string& place = survey.first_word_place;
  const std::string& word = survey.first_word;
  if (survey.is_array) fail("{}: {} is not a finite number", place, quote(word));
  refuse_other_decimal(place, word);
  if (looks_like_number(word)) {
    fail("{}: {} is not a plain number\nWrite numbers like 1234.5, or pass --categorical {}.",
         place, quote(word), quote(name));
  }
  fail("{}: {} is not a number, though {} {}\nCorrect it, or pass --categorical {}. {}", place,
       quote(word), counted(survey.numbers, "other cell"), survey.numbers == 1 ? "is" : "are",
       quote(name), how_to_mark_missing(word));
}

double require_number(ColumnRef column, Index row, DType dtype) {
  const double value = column.number(row);
  if (std::isinf(value)) {
    const std::string word = column.text(row);
    refuse_other_decimal(column.place(row), word);
    fail("{}: {} is not a finite number{}", column.place(row), quote(word),
         column.code(row) == Words::kNone ? "" : "\n" + how_to_mark_missing(word));
  }
  if (dtype == DType::f32 && std::abs(value) > std::numeric_limits<float>::max()) {
    fail("{}: {} is too large for f32", column.place(row), value);
  }
  return value;
}

}  // namespace samebits::detail

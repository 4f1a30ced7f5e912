#include "data/doubts.h"

#include <cmath>
#include <map>

#include "core/error.h"
#include "core/text.h"
#include "data/missing.h"
#include "runtime/context.h"

namespace samebits::detail {
namespace {

// Such as EU, APAC or B2.
bool is_short_code(std::string_view name) {
  constexpr std::size_t kLongest = 5;
  const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
  return name.size() > 1 && name.size() <= kLongest && std::ranges::any_of(name, is_capital) &&
         std::ranges::all_of(name, [&](char c) { return is_capital(c) || is_digit(c); }) &&
         name != "YES" && name != "TRUE" && name != "FALSE" && name != "MALE";
}

// Programs differ in whether they write 1, +1, 1.0 or TRUE, and mean the same.
std::string_view bare_spelling(const Spelling& cell) {
  std::string_view text = cell.text;
  if (is_letter(text[0])) return cell.value == 0 ? "0" : "1";
  if (text.starts_with('+') || (text.starts_with('-') && cell.value == 0)) text.remove_prefix(1);
  const std::size_t last = text.find_last_not_of('0');
  const bool has_empty_fraction =
      last != std::string_view::npos && (text[last] == '.' || text[last] == ',');
  return has_empty_fraction && cell.value == parse_cell(text.substr(0, last)) ? text.substr(0, last)
                                                                              : text;
}

}  // namespace

void warn_of_codes_as_amounts(const std::string& name, const Survey& survey) {
  const std::string& code = survey.first_code;
  if (code.empty() || (code.back() == '-' && survey.debits > 0)) return;
  const bool is_grade = code.back() == '-';
  warn(fmt::format("{}: {} {} is taken for the amount {}; if these are {}, pass --categorical {}",
                   survey.first_code_place, quote(code),
                   is_grade ? "ends in a minus, and" : "has a leading zero, but",
                   read_cell(code, Decimal::point).value, is_grade ? "grades" : "codes",
                   quote(name)));
}

void warn_of_marks_as_levels(const std::string& name, const Survey& survey) {
  const auto is_number_or_mark = [](const Spelling& cell) {
    return std::isfinite(cell.value) || looks_like_missing_mark(cell.text);
  };
  if (survey.words == 0 || survey.numbers == 0 || survey.is_declared ||
      !std::ranges::all_of(survey.spellings, is_number_or_mark))
    return;
  warn(
      fmt::format("{}: {} is not a number, so the column's numbers are taken as levels. {} If they "
                  "are levels, pass --categorical {}.",
                  survey.first_word_place, quote(survey.first_word),
                  how_to_mark_missing(survey.first_word), quote(name)));
}

void warn_of_level_as_mark(const std::string& place, const Survey& survey, const Levels& levels) {
  if (survey.code_like_mark.empty() ||
      2 * std::ranges::count_if(levels.names(), is_short_code) <= levels.size())
    return;
  warn(fmt::format("{}: the text {} is taken as missing; if it is a code like {}, pass --na \"\"",
                   place, survey.code_like_mark,
                   quote(*std::ranges::find_if(levels.names(), is_short_code))));
}

void warn_of_merged_levels(const std::string& place, const Survey& survey, const Levels& levels) {
  if (survey.is_rounded) {
    warn(place +
         ": numbers from 2^53 on have lost their last digits, so different ones may count as one; "
         "give them as text");
  }
  if (std::ssize(survey.spellings) == levels.size() && !levels.match_by_padding()) return;
  std::map<double, const Spelling*> by_value;
  for (const Spelling& cell : survey.spellings) {
    if (!std::isfinite(cell.value)) continue;
    const Spelling& earlier = *by_value.emplace(cell.value, &cell).first->second;
    if (bare_spelling(earlier) == bare_spelling(cell)) continue;
    const bool are_two =
        levels.match_by_padding() && leading_zeros(earlier.text) != leading_zeros(cell.text);
    warn(fmt::format("{}: {} and {} {}", place, quote(earlier.text), quote(cell.text),
                     are_two ? "differ only in leading zeros, but count as two"
                             : "spell the same number, and count as one; put a letter before each "
                               "level to keep them apart"));
    return;
  }
}

}  // namespace samebits::detail

#include "data/suspects.h"

#include <algorithm>
#include <unordered_map>

#include "core/error.h"
#include "core/text.h"
#include "data/names.h"
#include "runtime/context.h"

namespace samebits::detail {
namespace {

// With fewer rows, any column has about as many values as rows.
constexpr Index kRowsToJudge = 20;
// A few amounts with a unit, such as "36 months", are likely to be meant as levels.
constexpr Index kManyAmounts = 20;
constexpr Index kMostLevelsCompared = 4096;

constexpr std::string_view kLeaveOut = "--ignore leaves a column out";

// Words end at whatever is no letter, and before a capital as in customerId.
bool has_word(std::string_view name, std::string_view word) {
  const auto is_small = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto is_boundary = [&](std::size_t at) {
    return at == 0 || at == name.size() || !is_letter(name[at - 1]) || !is_letter(name[at]) ||
           (is_small(name[at - 1]) && !is_small(name[at]));
  };
  for (std::size_t at = 0; at + word.size() <= name.size(); ++at) {
    if (is_boundary(at) && is_boundary(at + word.size()) &&
        folded(name.substr(at, word.size())) == word)
      return true;
  }
  return false;
}

bool names_identifiers(std::string_view name) {
  return has_word(name, "id") || name == "Unnamed: 0";
}

bool is_combining(char32_t c) { return c >= 0x300 && c < 0x370; }

// In lower case and ASCII's own width, without spaces or a last full stop. With `blurs_accents`,
// every Latin letter that has one is the same, whether it is one character or several.
std::u32string essence_of(const std::string& name, bool blurs_accents) {
  std::u32string essence;
  const std::string lower = folded(name);
  for (std::string_view rest = lower; !rest.empty();) {
    auto [c, bytes] = first_code_point(rest);
    rest.remove_prefix(std::max<std::size_t>(1, bytes));
    if (c >= U'！' && c <= U'～') c -= U'！' - U'!';
    if (blurs_accents && is_combining(c) && !essence.empty()) essence.pop_back();
    if (blurs_accents && (is_combining(c) || (c >= U'À' && c <= U'ɏ'))) c = U'À';
    if (c != ' ') essence += c;
  }
  if (essence.size() > 1 && essence.back() == '.') essence.pop_back();
  return essence;
}

}  // namespace

void look_at_suspect(Survey& survey, ColumnRef column, std::span<const Index> rows) {
  constexpr double kBeyondYears = 10'000;  // Smaller ones may well be a trend.
  const auto is_counter = [&](Index row) {
    const double first = column.number(rows[0]);
    return first >= kBeyondYears &&
           column.number(row) == first + static_cast<double>(row - rows[0]);
  };
  if (std::ranges::all_of(rows, is_counter)) survey.counters = std::ssize(rows);
  if (survey.counters > 0 || names_identifiers(column.name()) || has_word(column.name(), "date"))
    take_range(survey, column, rows);
}

void warn_of_suspect_numbers(const std::string& name, const Survey& survey) {
  if (survey.first_place.empty() || !survey.whole || survey.numbers < kRowsToJudge) return;
  const double span = survey.greatest - survey.least + 1;
  const bool are_dates =
      has_word(name, "date") && survey.least >= 1800'00'00 && survey.greatest < 2200'00'00;
  const bool are_many = 2 * span > static_cast<double>(survey.numbers);
  const bool counts_up =
      survey.counters == survey.numbers && span < 2 * static_cast<double>(survey.numbers);
  if (!are_dates && !counts_up && !(names_identifiers(name) && are_many)) return;
  warn(fmt::format("{}: whole numbers from {} to {} look like {}, but are fitted as amounts; {}",
                   survey.first_place, survey.least, survey.greatest,
                   are_dates ? "dates" : "identifiers", kLeaveOut));
}

bool warn_of_suspect_text(const Survey& survey, const Levels& levels, Index rows) {
  const std::vector<std::string>& names = levels.names();
  const auto begins_with_digit = [](const std::string& name) { return is_digit(name[0]); };
  std::string_view kind;
  if (2 * std::ranges::count_if(names, looks_like_date) > levels.size()) {
    kind = "dates";
  } else if (levels.size() > kManyAmounts && std::ranges::all_of(names, begins_with_digit)) {
    kind = "identifiers, or numbers with a unit";
  } else if (rows >= kRowsToJudge && 2 * levels.size() > rows) {
    kind = "identifiers";
  } else {
    return false;
  }
  warn(fmt::format("{}: {} in {} look like {}, such as {}, and each is fitted by itself; {}",
                   survey.first_word_place, counted(levels.size(), "level"), counted(rows, "row"),
                   kind, quote(survey.first_word), kLeaveOut));
  return true;
}

void warn_of_odd_levels(const std::string& place, const Levels& levels) {
  if (levels.size() > kMostLevelsCompared) return;
  for (const std::string& name : levels.names()) {
    const std::u32string essence = essence_of(name, false);
    if (essence == U"total" || essence == U"totals" || essence == U"grandtotal")
      warn(fmt::format("{}: if the row {} adds up the others, remove it", place, quote(name)));
  }
  const auto is_decomposed = [](const std::string& name) {
    return std::ranges::any_of(essence_of(name, false), is_combining);
  };
  for (const bool blurs : {false, true}) {
    std::unordered_map<std::u32string, const std::string*> by_essence;
    for (const std::string& name : levels.names()) {
      const auto [earlier, is_new] = by_essence.emplace(essence_of(name, blurs), &name);
      if (is_new || (blurs && is_decomposed(name) == is_decomposed(*earlier->second))) continue;
      return warn(fmt::format("{}: {} and {} are nearly the same, but count as two", place,
                              quote(*earlier->second), quote(name)));
    }
  }
}

}  // namespace samebits::detail

#include "data/levels.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace samebits::detail {
namespace {

// Beyond this, different whole numbers (long codes, say) parse to one value.
constexpr double kExactIntegers = 0x1p53;

bool is_exact(double value) { return std::abs(value) < kExactIntegers; }

// Among decimal commas, 1.5 is a word. As a level it is still that number.
double value_of(double number, std::string_view text) {
  return std::isinf(number) ? parse_cell(text) : number;
}

// Byte by byte: levels are short, and a call of memcmp would take longer.
bool precedes(std::string_view a, std::string_view b) {
  const std::size_t shared = std::min(a.size(), b.size());
  for (std::size_t i = 0; i < shared; ++i) {
    if (a[i] != b[i]) return static_cast<unsigned char>(a[i]) < static_cast<unsigned char>(b[i]);
  }
  return a.size() < b.size();
}

template <class Sorted, class Key, class Less>
std::optional<Index> position_in(const Sorted& sorted, const Key& key, Less less) {
  const auto found = std::lower_bound(sorted.begin(), sorted.end(), key, less);
  if (found == sorted.end() || less(key, *found)) return std::nullopt;
  return found - sorted.begin();
}

}  // namespace

Levels::Levels(std::vector<std::string> names) : names_(std::move(names)) {
  if (!std::ranges::all_of(names_, is_exact, parse_cell)) return;
  for (const std::string& name : names_) values_.push_back(parse_cell(name));
}

std::optional<Levels> Levels::collect(const Survey& survey, Index most) {
  if (survey.too_many) return std::nullopt;
  std::vector<Spelling> cells = survey.spellings;
  for (Spelling& cell : cells) cell.value = value_of(cell.value, cell.text);
  if (std::ranges::all_of(cells, is_exact, &Spelling::value)) {
    // A model's levels are plain, however the file wrote them.
    for (Spelling& cell : cells) {
      if (parse_cell(cell.text) != cell.value) cell.text = fmt::format("{}", cell.value);
    }
    // Of the spellings of one value, the first by bytes stays, whichever row came first.
    std::ranges::sort(cells, {},
                      [](const Spelling& cell) { return std::tie(cell.value, cell.text); });
    cells.erase(std::ranges::unique(cells, {}, &Spelling::value).begin(), cells.end());
  }
  std::vector<std::string> names;
  names.reserve(cells.size());
  for (Spelling& cell : cells) names.push_back(std::move(cell.text));
  if (std::ssize(names) > most) return std::nullopt;
  return Levels(std::move(names));
}

std::vector<std::string> Levels::plain_names() const {
  std::vector<std::string> names = names_;
  for (std::size_t i = 0; i < values_.size(); ++i) names[i] = fmt::format("{}", values_[i]);
  return names;
}

std::optional<Index> Levels::find_value(double value) const {
  return std::isnan(value) ? std::nullopt : position_in(values_, value, std::less());
}

std::optional<Index> Levels::find(std::string_view text) const {
  return values_.empty()
             ? position_in(names_, text,
                           [](std::string_view a, std::string_view b) { return precedes(a, b); })
             : find_value(parse_cell(text));
}

std::optional<Index> Levels::find(ColumnRef column, Index row) const {
  const double number = column.number(row);
  const std::int32_t code = column.code(row);
  if (code == Words::kNone) return values_.empty() ? find(column.text(row)) : find_value(number);
  const std::string& text = column.table->words[column.index].texts[code];
  return values_.empty() ? find(text) : find_value(value_of(number, text));
}

}  // namespace samebits::detail

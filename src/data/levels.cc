#include "data/levels.h"

#include <algorithm>
#include <cmath>

namespace samebits::detail {
namespace {

// Beyond this, different whole numbers (long codes, say) parse to one value.
constexpr double kExactIntegers = 0x1p53;

bool is_plain_number(const std::string& text) {
  return std::abs(parse_cell(text)) < kExactIntegers;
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
  if (!std::ranges::all_of(names_, is_plain_number)) return;
  for (const std::string& name : names_) values_.push_back(parse_cell(name));
}

std::optional<Levels> Levels::collect(const Survey& survey, Index most) {
  if (survey.too_many) return std::nullopt;
  std::vector<std::string> names = survey.spellings;
  if (std::ranges::all_of(names, is_plain_number)) {
    // Of the spellings of one value, the first by bytes stays, whichever row came first.
    std::ranges::sort(names, {}, [](const std::string& name) {
      return std::pair(parse_cell(name), std::string_view(name));
    });
    names.erase(std::ranges::unique(names, {}, parse_cell).begin(), names.end());
  }
  if (std::ssize(names) > most) return std::nullopt;
  return Levels(std::move(names));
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
  if (!values_.empty()) return find_value(column.number(row));
  const Table& table = *column.table;
  return table.is_written(column.index) ? find(table.written(row, column.index))
                                        : find(column.text(row));
}

}  // namespace samebits::detail

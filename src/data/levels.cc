#include "data/levels.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace samebits::detail {
namespace {

// Beyond this, different whole numbers (long codes, say) parse to one value.
constexpr double kExactIntegers = 0x1p53;

bool is_plain_number(const std::string& text) {
  return std::abs(parse_cell(text)) < kExactIntegers;
}

template <class Sorted, class Key>
std::optional<Index> position_in(const Sorted& sorted, const Key& key) {
  const auto found = std::lower_bound(sorted.begin(), sorted.end(), key);
  if (found == sorted.end() || *found != key) return std::nullopt;
  return found - sorted.begin();
}

}  // namespace

Levels::Levels(std::vector<std::string> names) : names_(std::move(names)) {
  if (!std::ranges::all_of(names_, is_plain_number)) return;
  for (const std::string& name : names_) values_.push_back(parse_cell(name));
}

std::optional<Levels> Levels::collect(ColumnRef column, std::span<const Index> rows, Index most) {
  std::set<std::string> spellings;
  for (const Index row : rows) {
    if (!std::isnan(column.number(row))) spellings.insert(column.text(row));
    if (std::ssize(spellings) > 4 * kMostLevels) return std::nullopt;
  }
  std::vector<std::string> names(spellings.begin(), spellings.end());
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

std::optional<Index> Levels::find_value(double value) const { return position_in(values_, value); }

std::optional<Index> Levels::find(std::string_view text) const {
  return values_.empty() ? position_in(names_, text) : find_value(parse_cell(text));
}

std::optional<Index> Levels::find(ColumnRef column, Index row) const {
  return values_.empty() ? find(column.text(row)) : find_value(column.number(row));
}

}  // namespace samebits::detail

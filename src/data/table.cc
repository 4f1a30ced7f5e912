#include "data/table.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/text.h"

namespace samebits::detail {

bool SparseCells::starts_at_zero() const {
  return has_width || std::any_of(columns.as<std::int32_t>() + starts.front(),
                                  columns.as<std::int32_t>() + starts.back(),
                                  [](std::int32_t column) { return column == 0; });
}

std::string Table::text(Index row, Index column) const {
  return is_written(column) ? std::string(written(row, column))
                            : fmt::format("{}", number(row, column));
}

std::optional<Index> Table::find(std::string_view name) const {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional(found - names.begin());
}

Index Table::require(std::string_view name, std::string_view wanted_by) const {
  if (const auto column = find(name)) return *column;
  fail("{}: there is no column {} for {}\nThe columns are {}.", source, quote(name), wanted_by,
       quote_list(names));
}

std::string Table::place_of_row(Index row) const {
  return fmt::format("{}, {} {}", source, lines.empty() ? "row" : "line",
                     lines.empty() ? first_row + row + 1 : lines[row]);
}

std::string Table::place(Index row, Index column) const {
  return fmt::format("{}, column {}", place_of_row(row), quote(names[column]));
}

std::string Table::place(Index column) const {
  return fmt::format("{}, column {}", source, quote(names[column]));
}

double parse_cell(std::string_view text) {
  using namespace std::string_view_literals;
  std::string_view digits = text;
  if (digits.starts_with('+') && !digits.starts_with("+-")) digits.remove_prefix(1);
  double value = 0;
  const char* const end = digits.data() + digits.size();
  const auto parsed = fast_float::from_chars(end - digits.size(), end, value);
  // Out of range still gives the rounded value: 0 or infinity.
  if (parsed.ec != std::errc::invalid_argument && parsed.ptr == end && !std::isnan(value))
    return value;
  constexpr std::array kMissing = {""sv,     "NA"sv,   "N/A"sv, "n/a"sv, "#N/A"sv,
                                   "null"sv, "NULL"sv, "NaN"sv, "nan"sv, "-nan"sv};
  return std::ranges::find(kMissing, text) != kMissing.end() ? kNaN : kInfinity;
}

Table make_table(std::string source, Index rows, Index width, DType dtype) {
  Table table = borrow_table(std::move(source), nullptr, rows, width, dtype);
  table.numbers = allocate_host(table.numbers.bytes);
  table.borrowed = false;
  return table;
}

Table borrow_table(std::string source, const void* numbers, Index rows, Index width, DType dtype) {
  Table table;
  table.source = std::move(source);
  table.rows = rows;
  table.dtype = dtype;
  table.numbers.address = static_cast<std::byte*>(const_cast<void*>(numbers));
  table.numbers.bytes = rows * width * size_of(dtype);
  table.borrowed = true;
  for (Index column = 0; column < width; ++column)
    table.names.push_back(fmt::format("x{}", column));
  return table;
}

Index Table::bytes() const {
  const Index entries = sparse ? sparse->starts.back() - sparse->starts.front() : 0;
  return (rows * row_bytes()) + std::ssize(cells) + region_of(ends).bytes + region_of(lines).bytes +
         (entries * Index{sizeof(std::int32_t) + sizeof(double)});
}

Table Table::slice(Index first, Index count) const {
  const auto cut = [](const auto& all, Index begin, Index length) {
    return all.empty() ? all : std::vector(all.begin() + begin, all.begin() + begin + length);
  };
  Table part{source,
             names,
             named,
             count,
             first_row + first,
             numbers.share(first * row_bytes(), count * row_bytes()),
             dtype,
             true};
  part.lines = cut(lines, first, count);
  part.ends = cut(ends, first * width(), count * width());
  if (!part.ends.empty()) {
    const Index begin = first == 0 ? 0 : ends[(first * width()) - 1];
    part.cells = cells.substr(begin, part.ends.back() - begin);
    for (Index& end : part.ends) end -= begin;
  }
  for (const Words& column : words)
    part.words.push_back({column.distinct, cut(column.codes, first, count)});
  if (sparse) {
    part.sparse = {sparse->width, sparse->has_width, cut(sparse->starts, first, count + 1),
                   sparse->columns, sparse->values};
  }
  return part;
}

}  // namespace samebits::detail

#include "data/table.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/text.h"
#include "data/csv.h"
#include "data/files.h"
#include "data/npy.h"

namespace samebits::detail {
namespace {

using namespace std::string_view_literals;

// Formats that people bring, by their first bytes, and the way out.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kOtherFormats = {{
    {"\x1f\x8b", "it is compressed\nPipe it in: gzip -dc FILE | samebits ... -"},
    {"PK\x03\x04", "it is a spreadsheet or a zip archive\nSave the table as CSV."},
    {"\xd0\xcf\x11\xe0", "it is a spreadsheet\nSave the table as CSV."},
    {"PAR1\x15", "it is a Parquet file\nSave the table as CSV."},
    {"\xff\xfe", "it is UTF-16 text\nSave it as UTF-8."},
    {"\xfe\xff", "it is UTF-16 text\nSave it as UTF-8."},
}};

}  // namespace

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

std::string Table::place(Index row, Index column) const {
  return fmt::format("{}, {} {}, column {}", source, lines.empty() ? "row" : "line",
                     lines.empty() ? row + 1 : lines[row], quote(names[column]));
}

std::string Table::place(Index column) const {
  return fmt::format("{}, column {}", source, quote(names[column]));
}

double parse_cell(std::string_view text) {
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

Table read_table(const std::filesystem::path& path) {
  InputFile file(path);
  std::string text = file.read(kNpyMagic.size());
  if (text == kNpyMagic) return read_npy(file);
  for (const auto& [magic, problem] : kOtherFormats) {
    if (text.starts_with(magic)) fail("{}: cannot be read: {}", file.name(), problem);
  }
  if (path.extension() == ".npy") fail("{}: it does not begin as a .npy file does", file.name());
  file.read_rest(text);
  return parse_csv(std::move(text), file.name());
}

}  // namespace samebits::detail

#include "data/libsvm.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/error.h"
#include "core/float_mode.h"
#include "core/interruption.h"
#include "core/text.h"

namespace samebits::detail {
namespace {

bool is_blank(char c) { return c == ' ' || c == '\t'; }

// Without its end and its comment.
std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(
      0, std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }) - text.begin());
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
  return line.substr(0, line.find('#'));
}

std::string_view take_word(std::string_view& line) {
  const auto* const begin = std::ranges::find_if_not(line, is_blank);
  const auto* const end = std::find_if(begin, line.end(), is_blank);
  line = {end, line.end()};
  return {begin, end};
}

struct Entry {
  Index index;
  std::string_view value;
};

std::optional<Entry> as_entry(std::string_view word) {
  Index index = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), index);
  if (error != std::errc() || end == word.end() || *end != ':') return std::nullopt;
  return Entry{index, {end + 1, word.end()}};
}

class Parser {
 public:
  Parser(std::string_view text, std::string source, Index lines_before)
      : text_(text), source_(std::move(source)), line_(lines_before) {
    const Index most = std::ranges::count(text, ':');
    cells_.columns = allocate_host(most * Index{sizeof(std::int32_t)});
    cells_.values = allocate_host(most * Index{sizeof(double)});
    cells_.starts = {0};
    cells_.has_width = false;
  }

  Table run() {
    std::vector<double> labels;
    LineNumbers lines;
    while (!text_.empty()) {
      std::string_view line = take_line(text_);
      ++line_;
      const std::string_view label = take_word(line);
      if (label.empty()) continue;
      labels.push_back(parse_cell(label));
      if (std::isinf(labels.back())) refuse(label, "is not a label: a line begins with one number");
      lines.add(std::ssize(labels) - 1, line_);
      read_entries(line);
      stop_if_interrupted();
    }
    Table table = make_table(source_, std::ssize(labels), 1, DType::f64);
    copy_bytes(region_of(labels), table.numbers);
    table.names = {std::string(kLibsvmLabel)};
    table.named = true;
    table.lines = std::move(lines);
    table.sparse = std::move(cells_);
    return table;
  }

 private:
  [[noreturn]] void refuse(std::string_view word, std::string_view cause) const {
    fail("{}, line {}: {} {}", source_, line_, quote(word), cause);
  }

  void read_entries(std::string_view line) {
    row_.clear();
    for (std::string_view word; !(word = take_word(line)).empty();) {
      if (row_.empty() && word.starts_with("qid:")) continue;
      const std::optional<Entry> entry = as_entry(word);
      if (!entry) refuse(word, "is not INDEX:VALUE, as in LIBSVM text");
      if (entry->index < 0 || entry->index > kMostSparseColumns)
        refuse(word, fmt::format("has an index that is not from 0 to {}", kMostSparseColumns));
      row_.emplace_back(entry->index, parse_cell(entry->value));
      if (!std::isfinite(row_.back().second))
        refuse(word, "has a value that is not a finite number");
    }
    const auto index_of = &std::pair<Index, double>::first;
    if (!std::ranges::is_sorted(row_, {}, index_of)) std::ranges::sort(row_, {}, index_of);
    if (const auto twice = std::ranges::adjacent_find(row_, {}, index_of); twice != row_.end())
      fail("{}, line {}: the index {} is there twice", source_, line_, twice->first);
    Index next = cells_.starts.back();
    for (const auto& [index, value] : row_) {
      cells_.columns.as<std::int32_t>()[next] = static_cast<std::int32_t>(index);
      cells_.values.as<double>()[next++] = value;
      cells_.width = std::max(cells_.width, index + 1);
    }
    cells_.starts.push_back(next);
  }

  std::string_view text_;
  std::string source_;
  Index line_;
  SparseCells cells_;
  std::vector<std::pair<Index, double>> row_;
};

}  // namespace

// The first line with more than a label decides.
bool looks_like_libsvm(std::string_view start) {
  while (!start.empty()) {
    std::string_view line = take_line(start);
    const std::string_view label = take_word(line);
    if (label.empty()) continue;
    if (std::isinf(parse_cell(label))) return false;
    const std::string_view word = take_word(line);
    if (!word.empty()) return word.starts_with("qid:") || as_entry(word).has_value();
  }
  return false;
}

Table parse_libsvm(std::string_view text, std::string source, Index lines_before) {
  const DefaultFloatMode mode;
  return Parser(text, std::move(source), lines_before).run();
}

}  // namespace samebits::detail

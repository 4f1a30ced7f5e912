#include "data/csv.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "core/error.h"
#include "core/float_mode.h"
#include "core/interruption.h"
#include "core/text.h"
#include "core/thread_pool.h"
#include "runtime/row_executor.h"

namespace samebits::detail {
namespace {

constexpr std::string_view kDelimiters = ",\t;|";

bool ends_line(char c) { return c == '\n' || c == '\r'; }

void require_utf8(std::string_view text, const std::string& source, Index lines_before) {
  const std::size_t good = std::min(valid_utf8_prefix(text), text.find('\0'));
  if (good == text.size()) return;
  fail("{}, line {}: the byte {} is not UTF-8 text\nSave the table as CSV in UTF-8.", source,
       lines_before + 1 + std::ranges::count(text.substr(0, good), '\n'),
       printable(text.substr(good, 1)));
}

// Moves the contents of the cells to the front of the text, over their delimiters and quotes.
class Splitter {
 public:
  Splitter(Table& table, Index lines_before, bool is_last)
      : table_(table),
        text_(table.cells),
        delimiter_(find_delimiter(text_)),
        is_last_(is_last),
        line_(lines_before + 1) {}

  void run() {
    read_header();
    // No cell is shorter than its delimiter.
    const auto lines = static_cast<std::size_t>(std::ranges::count(text_, '\n')) + 1;
    table_.ends.reserve(std::min(lines * table_.names.size(), text_.size()));
    while (read_ < text_.size()) {
      // With one column a blank line is an empty cell, unless nothing follows it.
      const bool blank_is_cell = table_.width() == 1 && (read_ < content_end_ || !is_last_);
      if (!blank_is_cell && skip_blank_line()) continue;
      const Index line = line_;
      const Index count = read_record();
      if (count != table_.width()) {
        fail("{}, line {}: the row has {}, but the header has {}", table_.source, line,
             counted(count, "cell"), table_.width());
      }
      table_.lines.push_back(line);
      stop_if_interrupted();
    }
    table_.rows = std::ssize(table_.lines);
    text_.resize(written_);
  }

 private:
  [[nodiscard]] bool is_padding(char c) const { return c == ' ' || (c == '\t' && c != delimiter_); }
  [[nodiscard]] bool ends_cell(char c) const {
    return c == delimiter_ || ends_line(c) || c == '\0';
  }

  // The string's terminator stops every scan: the text itself holds no NUL.
  [[nodiscard]] char peek() const { return text_[read_]; }

  void skip_padding() {
    while (is_padding(peek())) ++read_;
  }

  void skip_line_end() {
    if (peek() == '\r') ++read_;
    if (peek() == '\n') ++read_;
    ++line_;
  }

  bool skip_blank_line() {
    skip_padding();
    if (peek() != '\0' && !ends_line(peek())) return false;
    skip_line_end();
    return true;
  }

  void read_header() {
    content_end_ = text_.find_last_not_of(" \t\r\n") + 1;
    if (content_end_ <= read_) fail("{}: the file is empty", table_.source);
    while (skip_blank_line()) {
    }
    const Index line = line_;
    read_record();
    std::set<std::string> seen;
    for (Index begin = 0; const Index end : table_.ends) {
      const std::string& name = table_.names.emplace_back(text_, begin, end - begin);
      if (!name.empty() && !seen.insert(name).second) {
        fail("{}, line {}: two columns are named {}\nRename one of them.", table_.source, line,
             quote(name));
      }
      begin = end;
    }
    table_.ends.clear();
    written_ = 0;
  }

  Index read_record() {
    for (Index count = 1;; ++count) {
      skip_padding();
      const std::size_t begin = written_;
      if (peek() == '"') {
        read_quoted();
      } else if (!read_short()) {
        read_plain();
      }
      while (written_ > begin && is_padding(text_[written_ - 1])) --written_;
      table_.ends.push_back(static_cast<Index>(written_));
      if (peek() != delimiter_) {
        skip_line_end();
        return count;
      }
      ++read_;
    }
  }

  // Up to eight bytes of a cell, without a branch for each, and says whether that was all of it.
  // The gap that dropped delimiters have left must have room for all eight.
  bool read_short() {
    constexpr std::uint64_t kOnes = 0x0101010101010101;
    std::uint64_t eight = 0;
    if (read_ + sizeof eight > text_.size() || written_ + sizeof eight > read_) return false;
    std::memcpy(&eight, &text_[read_], sizeof eight);
    // The lowest bit that is set marks the first byte below `limit`.
    const auto below = [](std::uint64_t bytes, std::uint64_t limit) {
      return (bytes - (limit * kOnes)) & ~bytes & (0x80 * kOnes);
    };
    const std::uint64_t stops = below(eight ^ (kOnes * delimiter_), 1) | below(eight, '\r' + 1);
    const auto length = static_cast<std::size_t>(std::countr_zero(stops)) / 8;
    std::memcpy(&text_[written_], &eight, sizeof eight);
    read_ += length;
    written_ += length;
    return ends_cell(peek());
  }

  // On copies of the members, since a store of a character could change any of them.
  void read_plain() {
    const char delimiter = delimiter_;
    const char* const first = text_.data() + read_;
    const char* from = first;
    char* to = text_.data() + written_;
    for (char c = *from; c != delimiter && (c > '\r' || (c != '\0' && !ends_line(c)));
         c = *++from) {
      *to++ = c;
    }
    read_ += from - first;
    written_ += from - first;
  }

  void read_quoted() {
    const Index opened = line_;
    ++read_;
    skip_padding();
    while (peek() != '"' || text_[++read_] == '"') {
      if (peek() == '\0') fail("{}, line {}: a quote is never closed", table_.source, opened);
      if (ends_line(peek())) {
        skip_line_end();
        text_[written_++] = '\n';
      } else {
        text_[written_++] = text_[read_++];
      }
    }
    skip_padding();
    if (!ends_cell(peek())) {
      fail(
          "{}, line {}: a quote is not closed at the end of its cell\n"
          "Inside quotes, write a quote twice.",
          table_.source, opened);
    }
  }

  Table& table_;
  std::string& text_;
  char delimiter_;
  bool is_last_;
  std::size_t read_ = 0;
  std::size_t written_ = 0;
  std::size_t content_end_ = 0;
  Index line_;
};

void parse_numbers(Table& table) {
  constexpr Index kBatch = 16384;
  constexpr Index kWorkPerCell = 20;
  const DefaultFloatMode mode;
  const Index count = std::ssize(table.ends);
  table.numbers = allocate_host(count * size_of(DType::f64));
  const std::string_view cells = table.cells;
  parallel_for(threads_for(count * kWorkPerCell), ceil_div(count, kBatch), [&](Index batch, int) {
    if (interrupted()) return;
    for (Index cell = batch * kBatch; cell < std::min(count, (batch + 1) * kBatch); ++cell) {
      const Index begin = cell == 0 ? 0 : table.ends[cell - 1];
      table.numbers.as<double>()[cell] = parse_cell(cells.substr(begin, table.ends[cell] - begin));
    }
  });
  stop_if_interrupted();
}

}  // namespace

char find_delimiter(std::string_view text) {
  std::array<Index, kDelimiters.size()> counts{};
  bool quoted = false;
  for (const char c : text.substr(std::min(text.size(), text.find_first_not_of(" \r\n")))) {
    if (c == '"') quoted = !quoted;
    if (quoted) continue;
    if (ends_line(c)) break;
    if (const auto which = kDelimiters.find(c); which != std::string_view::npos) ++counts[which];
  }
  return kDelimiters[std::ranges::max_element(counts) - counts.begin()];
}

Table parse_csv(std::string text, std::string source, Index lines_before, bool is_last) {
  require_utf8(text, source, lines_before);
  Table table;
  table.source = std::move(source);
  table.named = true;
  table.cells = std::move(text);
  Splitter(table, lines_before, is_last).run();
  parse_numbers(table);
  return table;
}

}  // namespace samebits::detail

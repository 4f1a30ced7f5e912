#include "data/header.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>
#include <unordered_map>
#include <utility>

#include "core/error.h"
#include "core/text.h"
#include "data/names.h"
#include "data/recoder.h"
#include "data/splitter.h"

namespace samebits::detail {
namespace {

// Where two suit as well, the earlier is taken: it is the less likely to be inside a cell.
constexpr std::array<std::pair<char, std::string_view>, 4> kDelimiters = {
    {{'\t', "tab"}, {';', "semicolon"}, {'|', "bar"}, {',', "comma"}}};

constexpr std::size_t kOutlines = 100;

// Of a row that is not empty.
struct Outline {
  const char* begin;
  Index line;
  bool follows_gap;
  Index cells = 0, filled = 0, numbers = 0;
  Index extent = 0;  // Up to its last cell that is filled.
  bool first_is_empty = false, is_malformed = false, has_known_name = false;
};

std::vector<Outline> outline_rows(const TextSample& sample, char delimiter) {
  std::vector<Outline> rows;
  const std::string name = folded(sample.known_name);
  Splitter text(sample.text, delimiter, sample.line);
  for (bool gap = false; text.at != text.end && rows.size() < kOutlines;) {
    Outline row{text.at, text.line, gap};
    do {
      const std::string_view cell = text.take_cell();
      if (++row.cells == 1) row.first_is_empty = cell.empty();
      if (cell.empty()) continue;
      ++row.filled;
      if (cell.size() == name.size() && folded(cell) == name) row.has_known_name = true;
      row.extent = row.cells;
      if (row.cells <= kMostColumns && (!std::isinf(read_cell(cell, Decimal::point).value) ||
                                        !std::isinf(read_cell(cell, Decimal::comma).value)))
        ++row.numbers;
    } while (text.take_delimiter());
    row.is_malformed = !std::exchange(text.fault, {}).empty();
    gap = row.filled == 0 && !row.is_malformed;
    if (!gap) rows.push_back(row);
  }
  return rows;
}

// How the sample reads with one delimiter.
class Trial {
 public:
  Trial(const TextSample& sample, char delimiter, bool may_have_titles)
      : delimiter(delimiter), rows_(outline_rows(sample, delimiter)) {
    if (rows_.empty()) return;
    std::map<Index, Index> counts;
    for (Index most = 0; const Outline& row : rows_) {
      if (++counts[row.cells] < most) continue;
      most = counts[row.cells];
      usual_cells_ = row.cells;
    }
    if (may_have_titles) skip_titles();
  }

  [[nodiscard]] bool is_empty() const { return rows_.empty(); }
  [[nodiscard]] bool has_titles() const { return header_ > 0; }
  [[nodiscard]] const Outline& header() const { return rows_[header_]; }

  // Columns at the end that have no name, and no value in the sample, are none.
  [[nodiscard]] Index width() const {
    Index extent = 1;
    for (const Outline& row : table()) extent = std::max(extent, row.extent);
    return std::min(extent, header().cells);
  }

  [[nodiscard]] Index most_cells() const {
    const Index columns = width();
    const bool is_padded = std::ranges::any_of(table(), [&](const Outline& row) {
      return row.cells == usual_cells_ && row.extent <= columns;
    });
    const bool is_overfull = std::ranges::any_of(table(), [&](const Outline& row) {
      return row.cells == usual_cells_ && row.extent > columns;
    });
    return is_padded && !is_overfull ? std::max(header().cells, usual_cells_) : header().cells;
  }

  // The rows that suit the header, and then the numbers in them.
  [[nodiscard]] std::pair<Index, Index> score() const {
    std::pair<Index, Index> score;
    if (is_empty() || header().cells == 1) return score;
    const Index least = width(), most = most_cells();
    for (const Outline& row : table()) {
      if (row.is_malformed || row.cells < least || row.cells > most) continue;
      ++score.first;
      score.second += row.numbers;
    }
    return score;
  }

  char delimiter;

 private:
  [[nodiscard]] std::span<const Outline> table() const { return std::span(rows_).subspan(header_); }

  // Whether the row is a better header than the one so far, which is then a title.
  [[nodiscard]] bool outdoes_header(std::size_t i, bool has_passed_numbers) const {
    const Outline &row = rows_[i], &title = header();
    if (row.is_malformed || row.filled == 1 || row.extent > usual_cells_) return false;
    if (title.first_is_empty && title.filled + 1 == usual_cells_) return false;  // A row index.
    if (title.filled == 1) return row.numbers < row.filled;
    if (row.numbers > 0) return false;
    const bool precedes_numbers = i + 1 < rows_.size() && rows_[i + 1].numbers > 0;
    if (precedes_numbers && row.has_known_name && !title.has_known_name) return true;
    if (row.filled > title.filled) return precedes_numbers || row.filled >= 2 * title.filled;
    return precedes_numbers && !has_passed_numbers &&
           (title.extent > usual_cells_ || (row.follows_gap && row.filled == title.filled));
  }

  // The first full row that has numbers is data, and so the header is above it.
  void skip_titles() {
    Index full = 0;
    for (const Outline& row : rows_) {
      if (row.numbers > 0 && row.cells == usual_cells_) full = std::max(full, row.filled);
    }
    bool has_passed_numbers = false;
    for (std::size_t i = 1; i < rows_.size(); ++i) {
      if (outdoes_header(i, has_passed_numbers)) {
        header_ = i;
        has_passed_numbers = false;
      } else if (rows_[i].numbers > 0) {
        if (rows_[i].filled >= full) return;
        has_passed_numbers = true;
      }
    }
  }

  std::vector<Outline> rows_;
  Index usual_cells_ = 0;
  std::size_t header_ = 0;
};

std::optional<char> as_delimiter(std::string_view text) {
  for (const auto& [delimiter, name] : kDelimiters) {
    if (text == name) return delimiter;
  }
  if (text == "\\t") return '\t';
  constexpr std::string_view kUsable = "\t;|,:^~!#&*/=@\\_";
  if (text.size() == 1 && kUsable.find(text[0]) != std::string_view::npos) return text[0];
  return std::nullopt;
}

// Excel's first line, such as sep=;
std::optional<char> take_sep_line(TextSample& sample) {
  const std::string_view line = sample.text.substr(0, sample.text.find_first_of("\r\n"));
  const std::string_view rest = line.substr(line.starts_with('"') ? 1 : 0);
  if (folded(rest.substr(0, 4)) != "sep=") return std::nullopt;
  const std::string_view given = rest.substr(4, rest.substr(4).starts_with("\\t") ? 2 : 1);
  const std::optional<char> delimiter = as_delimiter(given);
  if (!delimiter || std::ranges::any_of(rest.substr(4 + given.size()), is_letter))
    return std::nullopt;
  Splitter text(sample.text.substr(line.size()), *delimiter, sample.line);
  text.take_delimiter();
  sample.text = {text.at, text.end};
  sample.line = text.line;
  return delimiter;
}

Trial best_trial(TextSample& sample, const TextFormat& format) {
  const bool may_have_titles = format.header_line == 0;
  std::optional<char> given = take_sep_line(sample);
  if (!format.delimiter.empty()) {
    given = as_delimiter(format.delimiter);
    require(given.has_value(), "--delimiter", quote(format.delimiter),
            "comma, semicolon, tab, bar or another mark that numbers do not have");
  }
  if (given) return {sample, *given, may_have_titles};
  std::optional<Trial> best;
  for (const auto& [delimiter, name] : kDelimiters) {
    if (sample.text.find(delimiter) == std::string_view::npos) continue;
    Trial trial(sample, delimiter, may_have_titles);
    if (trial.score() > (best ? best->score() : std::pair<Index, Index>())) best = std::move(trial);
  }
  return best ? std::move(*best) : Trial(sample, ',', may_have_titles);
}

}  // namespace

TableHeader take_header(TextSample& sample, const TextFormat& format) {
  const Trial trial = best_trial(sample, format);
  if (trial.is_empty() && format.header_line > 0)
    fail("{}: there is nothing from --header-line {} on", sample.source, format.header_line);
  if (trial.is_empty()) fail("{}: the file is empty", sample.source);
  const Outline& row = trial.header();
  const Index width = trial.width();
  const std::string place = fmt::format("{}, line {}", sample.source, row.line);
  if (row.cells > kMostColumns) {
    fail("{}: there are {} columns, but the limit is {}\nUse LIBSVM text or a .npy array.", place,
         row.cells, kMostColumns);
  }
  TableHeader header{trial.delimiter, {}, trial.most_cells(), row.line, trial.has_titles(), false};
  Splitter text({row.begin, sample.text.end()}, trial.delimiter, row.line);
  CellDecoder decoder(sample.only_utf8);
  Marks marks = 0;
  std::unordered_map<std::string, std::size_t> seen;
  do {
    const std::string_view bytes = text.take_cell();
    const std::size_t column = header.names.size() + 1;
    if (!text.fault.empty()) fail("{}, column {}: {}", place, column, text.fault);
    const std::optional<std::string_view> name = decoder.decode(bytes, marks);
    if (!name) refuse_bytes(fmt::format("{}, column {}", place, column), bytes);
    const auto [earlier, is_new] = seen.emplace(header.names.emplace_back(*name), column);
    if (!is_new && !name->empty()) {
      fail("{}: two columns are named {}: columns {} and {}\nRename one of them.", place,
           quote(*name), earlier->second, column);
    }
  } while (text.take_delimiter());
  header.names.resize(width);
  header.is_windows_1252 = (marks & bit_of(kWindows1252)) != 0;
  sample.text = {text.at, text.end};
  sample.line = text.line;
  return header;
}

std::string delimiter_name(char delimiter) {
  for (const auto& [known, name] : kDelimiters) {
    if (delimiter == known) return std::string(name) + "s";
  }
  return quote({&delimiter, 1});
}

}  // namespace samebits::detail

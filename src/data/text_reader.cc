#include "data/text_reader.h"

#include <algorithm>

#include "core/interruption.h"
#include "data/csv.h"
#include "data/libsvm.h"
#include "runtime/team.h"

namespace samebits::detail {
namespace {

constexpr Index kBlock = Index{1} << 16;

Index count_lines(std::string_view text) {
  Index lines = std::ranges::count(text, '\n');
  for (auto at = text.find('\r'); at != std::string_view::npos; at = text.find('\r', at + 1))
    lines += text.substr(at + 1, 1) != "\n" ? 1 : 0;
  return lines;
}

// What a rank finds in its part of the file, which begins with a line but perhaps inside a quote.
struct Scan {
  Index begin = 0, lines = 0;
  std::array<bool, 2> ends_quoted = {false, true};  // By whether it begins so.
};

}  // namespace

TextReader::TextReader(InputFile& file, std::string start)
    : file_(file), buffer_(std::move(start)) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (buffer_.starts_with(kByteOrderMark)) position_ = taken_ = kByteOrderMark.size();
  fill();
  is_libsvm_ = looks_like_libsvm(std::string_view(buffer_).substr(taken_));
  if (is_libsvm_) return;
  for (std::string line = "\n";
       !line.empty() && header_.find_first_not_of(" \t\r\n") == std::string::npos;)
    header_ += line = take_lines(1);
  // A quoted name may go on in the next line, and the first delimiter with it.
  delimiter_ = find_delimiter(header_);
  finish_row(header_, ends_quoted(header_, false));
  delimiter_ = find_delimiter(header_);
  parse_csv(header_, file.name());
}

bool TextReader::fill() {
  const std::string more = file_.read(kBlock);
  buffer_.erase(0, std::exchange(taken_, 0));
  buffer_ += more;
  return !more.empty();
}

void TextReader::move_to(Index position) {
  file_.seek(position_ = position);
  buffer_.clear();
  taken_ = 0;
}

// That many bytes and the rest of their line, or fewer at the end.
std::string TextReader::take_lines(Index bytes) {
  bytes = std::min(bytes, end_ - position_);
  std::string text;
  if (bytes <= 0) return text;
  const Index available = file_.remaining().value_or(0) + std::ssize(buffer_);
  text.reserve(std::min(bytes, available) + (bytes > 1 ? kBlock + std::ssize(header_) : 0));
  while (taken_ < buffer_.size() || fill()) {
    const std::string_view rest = std::string_view(buffer_).substr(taken_);
    const auto short_by = static_cast<std::size_t>(std::max<Index>(1, bytes - std::ssize(text)));
    const std::size_t line_end = rest.find_first_of("\r\n", short_by - 1);
    const std::size_t count = line_end == std::string_view::npos ? rest.size() : line_end + 1;
    text += rest.substr(0, count);
    taken_ += count;
    stop_if_interrupted();
    if (line_end == std::string_view::npos) continue;
    if (text.back() == '\r' && (taken_ < buffer_.size() || fill()) && buffer_[taken_] == '\n')
      text += buffer_[taken_++];
    break;
  }
  position_ += std::ssize(text);
  return text;
}

// A quote opens a cell only at its start, as in `parse_csv`.
bool TextReader::ends_quoted(std::string_view lines, bool quoted) const {
  if (is_libsvm_) return false;
  const std::string_view padding = delimiter_ == '\t' ? " " : " \t";
  for (auto at = lines.find('"'); at != std::string_view::npos; at = lines.find('"', at + 1)) {
    if (quoted) {
      quoted = lines.substr(at + 1, 1) == "\"";
      at += quoted ? 1 : 0;
    } else {
      const std::size_t before = lines.substr(0, at).find_last_not_of(padding);
      quoted = before == std::string_view::npos || lines[before] == delimiter_ ||
               lines[before] == '\n' || lines[before] == '\r';
    }
  }
  return quoted;
}

// Appends lines until no quote is open, and returns how many.
Index TextReader::finish_row(std::string& text, bool quoted) {
  Index count = 0;
  for (std::string line; quoted && !(line = take_lines(1)).empty(); ++count) {
    quoted = ends_quoted(line, true);
    text += line;
  }
  return count;
}

Index TextReader::line_start_from(Index position) {
  if (position == 0) {
    move_to(0);
  } else {
    move_to(position - 1);
    take_lines(1);
  }
  return position_;
}

void TextReader::keep_to_own_share() {
  const Index first = position_;
  const Index bytes =
      file_.remaining().value_or(0) + std::ssize(buffer_) - static_cast<Index>(taken_);
  const auto start_of = [&](Index rank) {
    if (rank > 0)
      return line_start_from(first + std::min(bytes, ceil_div(bytes, rank_count()) * rank));
    move_to(first);
    return first;
  };
  const int rank = own_rank();
  const Index next_begin = start_of(rank + 1);
  Scan own{start_of(rank)};
  end_ = next_begin;
  for (std::string text; !(text = take_lines(16 * kBlock)).empty();) {
    own.lines += count_lines(text);
    for (bool& quoted : own.ends_quoted) quoted = ends_quoted(text, quoted);
  }
  bool quoted = false;
  const std::vector<Scan> scans = from_each_rank(own);
  for (const Scan& earlier : std::span(scans).first(rank)) {
    lines_ += earlier.lines;
    quoted = earlier.ends_quoted.at(quoted ? 1 : 0);
  }
  // A row belongs to the rank in whose part it begins.
  end_ = kWholeFile;
  std::string others;
  move_to(next_begin);
  finish_row(others, own.ends_quoted.at(quoted ? 1 : 0));
  const Index end = position_;
  move_to(own.begin);
  lines_ += finish_row(others, quoted);
  end_ = end;
}

std::optional<Table> TextReader::next(Index bytes) {
  std::string text = take_lines(bytes);
  if (text.empty()) return std::nullopt;
  const Index lines_before = lines_;
  bool is_last = false;
  while (!is_last && buffer_.find_first_not_of(" \t\r\n", taken_) == std::string::npos)
    is_last = !fill();
  if (!is_last) {
    finish_row(text, ends_quoted(text, false));
    lines_ += count_lines(text);
  }
  if (is_libsvm_) return parse_libsvm(text, file_.name(), lines_before);
  return parse_csv(std::move(text.insert(0, header_)), file_.name(), lines_before, is_last);
}

}  // namespace samebits::detail

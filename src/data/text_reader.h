// Cuts delimited or LIBSVM text into runs of whole rows, and parses them.
#pragma once

#include "data/files.h"
#include "data/table.h"

namespace samebits::detail {

inline constexpr Index kWholeFile = Index{1} << 60;

class TextReader {
 public:
  /// Reads the header. `start` has been read from the file already.
  TextReader(InputFile& file, std::string start);

  /// Leaves this rank only its own part of the rows. Every rank must call it.
  void keep_to_own_share();

  /// The rows of about that much text. The table may have none.
  std::optional<Table> next(Index bytes);

 private:
  bool fill();
  void move_to(Index position);
  std::string take_lines(Index bytes);
  Index line_start_from(Index position);
  Index finish_row(std::string& text, bool quoted);
  [[nodiscard]] bool ends_quoted(std::string_view lines, bool quoted) const;

  InputFile& file_;
  std::string buffer_;
  std::size_t taken_ = 0;  // Of the buffer.
  Index position_ = 0;     // In the file, of the first byte that is not taken.
  Index end_ = kWholeFile;
  Index lines_ = 0;  // Between the header and the position.
  std::string header_;
  char delimiter_ = ' ';
  bool is_libsvm_ = false;
};

}  // namespace samebits::detail

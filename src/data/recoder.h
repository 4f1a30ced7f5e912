// From other encodings to UTF-8, by the system's iconv.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "data/cells.h"

namespace samebits::detail {

class Recoder {
 public:
  /// Throws if the system does not know the encoding.
  explicit Recoder(const std::string& encoding);

  /// Moves whole characters from `bytes` to the end of `text`. Returns false at a wrong one.
  bool convert(std::string_view& bytes, std::string& text);

 private:
  std::unique_ptr<void, int (*)(void*)> state_;
};

/// Takes a cell that is not UTF-8 for Windows-1252. Since it looks at no other cell, the result
/// does not depend on how a file is cut up.
class CellDecoder {
 public:
  explicit CellDecoder(bool only_utf8) : only_utf8_(only_utf8) {}

  /// The cell without no-break spaces around it, until the next call. Nothing if it is not text.
  std::optional<std::string_view> decode(std::string_view bytes, Marks& marks);

 private:
  bool only_utf8_;
  std::optional<Recoder> windows_;
  std::string text_;
};

/// For a cell that `CellDecoder` refuses.
[[noreturn]] void refuse_bytes(const std::string& place, std::string_view bytes);

}  // namespace samebits::detail

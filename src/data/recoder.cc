#include "data/recoder.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "core/error.h"
#include "core/text.h"

namespace samebits::detail {
namespace {

// A slash would begin a suffix such as //IGNORE, with which iconv drops what it cannot read.
iconv_t open_converter(const std::string& encoding) {
  if (encoding.find('/') == std::string::npos) {
    iconv_t state = iconv_open("UTF-8", encoding.c_str());
    if (reinterpret_cast<std::intptr_t>(state) != -1) return state;
  }
  fail("this system cannot read the encoding {}\n`iconv -l` lists the names for --encoding.",
       quote(encoding));
}

}  // namespace

Recoder::Recoder(const std::string& encoding) : state_(open_converter(encoding), iconv_close) {}

bool Recoder::convert(std::string_view& bytes, std::string& text) {
  int error = E2BIG;
  while (error == E2BIG) {
    std::size_t room = (2 * bytes.size()) + 16, left = bytes.size();
    text.resize(text.size() + room);
    char* from = const_cast<char*>(&*bytes.begin());  // It is only read.
    char* to = text.data() + text.size() - room;
    const bool whole =
        iconv(state_.get(), &from, &left, &to, &room) != static_cast<std::size_t>(-1);
    error = whole ? 0 : errno;
    text.resize(text.size() - room);
    bytes.remove_prefix(bytes.size() - left);
  }
  return error != EILSEQ;
}

std::optional<std::string_view> CellDecoder::decode(std::string_view bytes, Marks& marks) {
  const auto is_ascii = [](char c) { return static_cast<signed char>(c) > 0; };
  if (std::ranges::all_of(bytes, is_ascii)) return bytes;
  if (bytes.find('\0') != std::string_view::npos) return std::nullopt;
  std::string_view text = bytes;
  if (valid_utf8_prefix(bytes) == bytes.size()) {
    marks |= bit_of(kUtf8);
  } else {
    if (only_utf8_) return std::nullopt;
    if (!windows_) windows_.emplace("WINDOWS-1252");
    text_.clear();
    if (!windows_->convert(bytes, text_)) return std::nullopt;
    marks |= bit_of(kWindows1252);
    text = text_;
  }
  for (std::size_t before = 0; std::exchange(before, text.size()) != text.size();) {
    for (const std::string_view space : {" ", "\u00a0", "\ufeff"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

void refuse_bytes(const std::string& place, std::string_view bytes) {
  fail("{}: {} is not UTF-8 text\nIf the file is text, name its encoding with --encoding.", place,
       quote(bytes));
}

}  // namespace samebits::detail

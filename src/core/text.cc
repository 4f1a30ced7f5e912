#include "core/text.h"

#include <fmt/core.h>

#include <array>
#include <cstring>

#include <charconv>

#include "core/error.h"

namespace samebits::detail {
namespace {

bool acts_on_terminal(char32_t c) {
  const bool control = c < 0x20 || (c >= 0x7F && c < 0xA0);
  const bool reorders_text = (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
  return control || reorders_text;
}

}  // namespace

CodePoint first_code_point(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto bytes = static_cast<std::size_t>(std::countl_one(lead));
  if (bytes == 0) return {lead, 1};
  if (bytes == 1 || bytes > 4 || bytes > text.size()) return {};
  char32_t value = lead & (0x7FU >> bytes);
  for (std::size_t i = 1; i < bytes; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if ((next & 0xC0U) != 0x80) return {};
    value = (value << 6U) | (next & 0x3FU);
  }
  constexpr std::array<char32_t, 5> kSmallest = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = value >= 0xD800 && value <= 0xDFFF;
  if (value < kSmallest[bytes] || value > 0x10FFFF || surrogate) return {};
  return {value, bytes};
}

std::size_t valid_utf8_prefix(std::string_view text) {
  std::size_t length = 0;
  while (length < text.size()) {
    std::uint64_t eight = 0x80;
    if (length + sizeof eight <= text.size())
      std::memcpy(&eight, text.data() + length, sizeof eight);
    if ((eight & 0x8080808080808080U) == 0) {
      length += sizeof eight;
      continue;
    }
    const bool ascii = static_cast<unsigned char>(text[length]) < 0x80;
    const std::size_t bytes = ascii ? 1 : first_code_point(text.substr(length)).bytes;
    if (bytes == 0) break;
    length += bytes;
  }
  return length;
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const CodePoint next = first_code_point(text);
    if (next.bytes == 0 || acts_on_terminal(next.value)) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
      text.remove_prefix(1);
    } else {
      result += text.substr(0, next.bytes);
      text.remove_prefix(next.bytes);
    }
  }
  return result;
}

std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  if (text.size() <= kLongest) return '"' + printable(text) + '"';
  return '"' + printable(text.substr(0, valid_utf8_prefix(text.substr(0, kLongest)))) + "...\"";
}

std::string quote_list(const std::vector<std::string>& names) {
  constexpr std::size_t kMost = 12;
  std::string list;
  for (std::size_t i = 0; i < names.size() && i < kMost; ++i) {
    list += (i == 0 ? "" : ", ") + quote(names[i]);
  }
  if (names.size() > kMost) list += fmt::format(" and {} more", names.size() - kMost);
  return list;
}

Index parse_size(std::string_view text, std::string_view option) {
  double size = 0;
  const char* const end =
      std::from_chars(text.begin(), text.end(), size, std::chars_format::fixed).ptr;
  std::string unit(end, text.end());
  std::erase(unit, ' ');
  for (char& c : unit) c = static_cast<char>(c | ' ');  // To lower case.
  if (unit.ends_with('b')) unit.pop_back();
  const bool binary = unit.size() == 2 && unit[1] == 'i';
  const std::size_t power = unit.empty() ? 0 : std::string_view("kmgt").find(unit[0]) + 1;
  for (std::size_t i = 0; i < power; ++i) size *= binary ? 1024 : 1000;
  const bool is_known = unit.empty() || (power > 0 && (binary || unit.size() == 1));
  require(is_known && size >= 1 && size < 0x1p60, option, quote(text),
          "a size such as 500MB or 2GB");
  return static_cast<Index>(size);
}

std::string size_text(Index bytes) {
  constexpr Index kKilo = 1000;
  if (bytes < 10 * kKilo * kKilo) return fmt::format("{}KB", ceil_div(bytes, kKilo));
  return fmt::format("{}MB", ceil_div(bytes, kKilo * kKilo));
}

std::string counted(Index count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace samebits::detail

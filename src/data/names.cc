#include "data/names.h"

#include <algorithm>
#include <clocale>
#include <cwctype>
#include <unordered_map>
#include <utility>

#include "core/text.h"

namespace samebits::detail {
namespace {

// Through the capital, so that both Greek sigmas are one. Without that locale, only ASCII changes.
char32_t lower_case_of(char32_t letter) {
  if (letter < 0x80) return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  return unicode == nullptr ? letter : towlower_l(towupper_l(letter, unicode), unicode);
}

void append_utf8(std::string& text, char32_t value) {
  if (value < 0x80) return text.push_back(static_cast<char>(value));
  const unsigned more = value < 0x800 ? 1 : (value < 0x10000 ? 2 : 3);
  text += static_cast<char>((0xFF80U >> more) | (value >> (6 * more)));
  for (unsigned i = more; i-- > 0;) text += static_cast<char>(0x80U | ((value >> (6 * i)) & 0x3FU));
}

}  // namespace

std::string folded(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const CodePoint next = first_code_point(text);
    if (next.bytes == 0) {
      result += text[0];
    } else if (next.value == U'ß') {  // Its capital is SS.
      result += "ss";
    } else {
      append_utf8(result, lower_case_of(next.value));
    }
    text.remove_prefix(std::max<std::size_t>(1, next.bytes));
  }
  return result;
}

std::optional<Index> find_name(const std::vector<std::string>& names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  return found != names.end() ? found - names.begin() : find_names(names, {std::string(name)})[0];
}

std::vector<std::optional<Index>> find_names(const std::vector<std::string>& names,
                                             const std::vector<std::string>& wanted) {
  std::vector<std::optional<Index>> positions(wanted.size());
  std::vector<bool> taken(names.size());
  for (const bool exact : {true, false}) {
    if (std::ranges::count(positions, std::optional<Index>()) == 0) break;
    std::unordered_map<std::string, std::optional<Index>> free;
    for (Index i = 0; i < std::ssize(names); ++i) {
      if (taken[i]) continue;
      const auto [entry, is_new] = free.emplace(exact ? names[i] : folded(names[i]), i);
      if (!is_new) entry->second.reset();
    }
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (positions[i]) continue;
      const auto found = free.find(exact ? wanted[i] : folded(wanted[i]));
      if (found == free.end()) continue;
      positions[i] = std::exchange(found->second, std::nullopt);
      if (const std::optional<Index> position = positions[i]) taken[*position] = true;
    }
  }
  return positions;
}

}  // namespace samebits::detail

#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace samebits::detail {

/// Keeps its keys in the order in which they were added.
using Json = nlohmann::ordered_json;

/// Compact, in ASCII, with numbers in their shortest exact form and null for those that are not
/// finite. The library's own `dump` is exact, but not always shortest.
std::string json_text(const Json& value);

}  // namespace samebits::detail

#include "core/shape.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

namespace samebits::detail {

Index element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies<>());
}

std::string_view fault_of(const Shape& shape) {
  if (shape.size() > kMaxRank) return "that takes more than 8 axes";
  double count = 1;  // A double cannot wrap around.
  for (const Index extent : shape) {
    if (extent < 0) return "an extent is negative";
    count *= static_cast<double>(std::max<Index>(1, extent));
  }
  return count > 0x1p48 ? "that takes more than 2^48 elements" : "";
}

std::optional<Shape> common_shape(const Shape& a, const Shape& b) {
  const bool a_is_longer = a.size() >= b.size();
  Shape result = a_is_longer ? a : b;
  const Shape& shorter = a_is_longer ? b : a;
  const std::size_t shift = result.size() - shorter.size();
  for (std::size_t axis = 0; axis < shorter.size(); ++axis) {
    Index& extent = result[axis + shift];
    if (extent == 1) extent = shorter[axis];
    if (shorter[axis] != 1 && shorter[axis] != extent) return std::nullopt;
  }
  return result;
}

std::string shape_text(const Shape& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

}  // namespace samebits::detail

#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/dtype.h"
#include "samebits/tensor.h"

namespace samebits::detail {

inline constexpr int kMaxRank = 8;

/// One number per axis, without allocation: the extents, strides or position of a loop nest.
using PerAxis = std::array<Index, kMaxRank>;

Index element_count(const Shape& shape);

/// Why no tensor can have this shape, or nothing.
std::string_view fault_of(const Shape& shape);

/// The shape that NumPy's broadcasting gives to both, if there is one.
std::optional<Shape> common_shape(const Shape& a, const Shape& b);

/// As NumPy prints it: "(2, 3)".
std::string shape_text(const Shape& shape);

/// Moves `position` to the next one over the first `axes` axes, the last of them fastest.
/// Returns false, with `position` back at zero, once all have been visited.
inline bool advance(PerAxis& position, const PerAxis& extent, int axes) {
  for (int axis = axes - 1; axis >= 0; --axis) {
    if (++position[axis] < extent[axis]) return true;
    position[axis] = 0;
  }
  return false;
}

/// The distance of `position` from the first element, over the first `axes` axes.
inline Index offset_of(const PerAxis& position, const PerAxis& stride, int axes) {
  Index offset = 0;
  for (int axis = 0; axis < axes; ++axis) offset += position[axis] * stride[axis];
  return offset;
}

}  // namespace samebits::detail

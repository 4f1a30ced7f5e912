// What the graph alone tells of a slope.
#pragma once

#include <string_view>
#include <vector>

#include "graph/tensor.h"

namespace samebits::detail {

/// In order of how ordinary the arguments are at which it is not finite.
enum class Slope : std::uint8_t {
  constant,  ///< It always is finite.
  smooth,    ///< It is finite where the operands are.
  pole,      ///< It is finite where the result is, as for log, a division and exp.
  root,      ///< It may be infinite at a finite result, as for sqrt at 0.
};

Slope slope_by(const Tensor& result, int operand);

/// Whether it takes an infinite operand to a finite result.
bool saturates(const Tensor& result, int operand);

/// Whether a logarithm, a division or a power is among its last few operations, with an argument
/// that passes `test` and may be 0.
bool is_near_pole(const Tensor& tensor, const NodeTest& test);

/// The names of the operations before `outputs` that have a root's slope, or else a pole's.
std::vector<std::string_view> steep_operations(const Tensors& outputs);

}  // namespace samebits::detail

// The steps of scalar code: see scalar_code.h.
#pragma once

#include <array>
#include <cstring>

#include "core/dtype.h"

namespace samebits::detail {

enum class Op : std::uint8_t;

struct ScalarStep;
using ScalarKernel = void (*)(const ScalarStep* step);

/// One operation on single numbers. Its kernel ends by calling that of the step after it.
struct ScalarStep {
  ScalarKernel kernel;
  std::array<std::byte*, 4> places;  ///< Of the result, and then of the operands.

  template <class T>
  [[gnu::always_inline]] T operand(int number) const {
    T value;
    std::memcpy(&value, places[number + 1], sizeof value);
    return value;
  }

  /// Each kernel thus has a jump of its own, which processors predict better than one shared call.
  template <class T>
  [[gnu::always_inline]] void finish(T result) const {
    std::memcpy(places[0], &result, sizeof result);
    this[1].kernel(this + 1);
  }
};

ScalarKernel integer_scalar_kernel(Op op, DType dtype);
ScalarKernel conversion_scalar_kernel(DType to, DType from);

}  // namespace samebits::detail

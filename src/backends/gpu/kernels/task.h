// How a kernel finds its operands.
#pragma once

#include <algorithm>

#include "backends/gpu/job.h"
#include "core/order.h"
#include "math/scalar.h"

namespace samebits::detail::scalar {
#include "backends/elementwise-inl.h"
}

namespace samebits::detail::gpu {

using scalar::apply;
using scalar::Registers;

/// Two axes of an operand.
template <class T>
struct Plane {
  T* first;
  Index row_stride, column_stride;

  SAMEBITS_DEVICE T& operator()(Index row, Index column) const {
    return first[(row * row_stride) + (column * column_stride)];
  }
};

/// The terms of one result, in one operand.
template <class T>
struct Line {
  T* first;
  Index stride;

  SAMEBITS_DEVICE T& operator[](Index term) const { return first[term * stride]; }
};

struct Task {
  const Group& group;
  const Tables& tables;
  const Job& job;

  [[nodiscard]] SAMEBITS_DEVICE const Window& window(int operand) const {
    return tables.windows[job.first_window + operand];
  }

  /// The thread's number among all of the launch.
  [[nodiscard]] SAMEBITS_DEVICE Index thread() const {
    return (group.number() * group.size()) + group.thread();
  }

  /// The element that has this number when the axes from `axis` on are counted through.
  template <class T>
  [[nodiscard]] SAMEBITS_DEVICE T* element(const Window& of, int axis, Index number) const {
    T* place = reinterpret_cast<T*>(tables.bases[of.base] + of.offset);
    for (; number > 0 && number >= job.extent[axis]; number /= job.extent[axis++])
      place += (number % job.extent[axis]) * of.stride[axis];
    return number > 0 ? place + (number * of.stride[axis]) : place;
  }

  /// Axis 1 has its rows and axis 0 its columns. `number` counts through the other axes.
  template <class T>
  [[nodiscard]] SAMEBITS_DEVICE Plane<T> plane(int operand, Index number) const {
    const Window& of = window(operand);
    return {element<T>(of, 2, number), of.stride[1], of.stride[0]};
  }

  template <class T>
  [[nodiscard]] SAMEBITS_DEVICE Line<T> line(int operand, Index result) const {
    const Window& of = window(operand);
    return {element<T>(of, 0, result), of.term_stride};
  }
};

/// Takes the lowest digit, of that many values, off a number.
SAMEBITS_INLINE Index take_digit(Index& number, Index values) {
  const Index digit = number % values;
  number /= values;
  return digit;
}

/// How many blocks of 2^`bits` cover an extent.
SAMEBITS_INLINE Index blocks_of(Index extent, int bits) { return ((extent - 1) >> bits) + 1; }

SAMEBITS_INLINE int low_bits(int number, int bits) { return number & ((1 << bits) - 1); }

}  // namespace samebits::detail::gpu

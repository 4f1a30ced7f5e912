// How a routine finds its operands.
#pragma once

#include <algorithm>

#include "backends/gpu/job.h"
#include "backends/running_totals.h"
#include "backends/scalar_elementwise.h"
#include "core/order.h"

namespace samebits::detail::gpu {

using scalar::apply;
using scalar::Registers;

/// Routines compute on any integer as this, and cut it to its dtype when they store it.
using Word = std::int64_t;

/// Calls `body` with a zero of the type in which a dtype is computed.
template <class Body>
SAMEBITS_FORCED void with_class(DType dtype, const Body& body) {
  if (dtype == DType::f64) return body(0.0);
  if (dtype == DType::f32) return body(0.0F);
  body(Word{0});
}

/// Any dtype's bits, with the sign of a signed integer extended.
[[gnu::noinline]] SAMEBITS_INLINE Word load_word(const std::byte* from, DType dtype) {
  return with_real_type(dtype, [&]<class T>(T) -> Word {
    using Own = std::conditional_t<std::is_floating_point_v<T>, BitsOf<T>, ByteIfBool<T>>;
    return static_cast<Word>(*reinterpret_cast<const Own*>(from));
  });
}

[[gnu::noinline]] SAMEBITS_INLINE void store_word(std::byte* to, DType dtype, Word word) {
  with_real_type(
      dtype, [&]<class T>(T) { *reinterpret_cast<BitsOf<T>*>(to) = static_cast<BitsOf<T>>(word); });
}

template <class T>
SAMEBITS_FORCED T load(const std::byte* from, DType dtype) {
  if constexpr (std::is_same_v<T, Word>) {
    if (dtype != DType::i64) return load_word(from, dtype);
  }
  return *reinterpret_cast<const T*>(from);
}

template <class T>
SAMEBITS_FORCED void store(std::byte* to, DType dtype, T value) {
  if constexpr (std::is_same_v<T, Word>) {
    store_word(to, dtype, value);
  } else {
    *reinterpret_cast<T*>(to) = value;
  }
}

/// Neighbouring elements, which move together.
template <class T, int kCount = kVectorBytes / sizeof(T)>
struct alignas(kCount * sizeof(T)) Pack {
  static constexpr int kSize = kCount;
  Registers<T, kCount> at;
};

template <class P>
SAMEBITS_FORCED bool is_aligned_for(const std::byte* address) {
  return std::bit_cast<std::uintptr_t>(address) % sizeof(P) == 0;
}

/// Two axes of an operand of floats.
template <class T>
struct Plane {
  std::byte* first;
  Index row_stride, column_stride;

  SAMEBITS_FORCED T& operator()(Index row, Index column) const {
    return *reinterpret_cast<T*>(first + (row * row_stride) + (column * column_stride));
  }
};

/// The terms of one result, in one operand.
template <class T>
struct Line {
  std::byte* first;
  Index stride;
  DType dtype;

  SAMEBITS_FORCED T operator[](Index term) const { return load<T>(first + (term * stride), dtype); }
  SAMEBITS_FORCED void put(Index term, T value) const {
    store(first + (term * stride), dtype, value);
  }
};

/// Takes the lowest digit, of that many values, off a number that is not negative.
SAMEBITS_FORCED Index take_digit(Index& number, Index values) {
  const Index whole = number;
  if (whole < values) {
    number = 0;
  } else if ((whole >> 32) == 0) {  // This division is several times as quick.
    number = static_cast<std::uint32_t>(whole) / static_cast<std::uint32_t>(values);
  } else {
    number = whole / values;
  }
  return whole - (number * values);
}

SAMEBITS_FORCED int low_bits(int number, int bits) { return number & ((1 << bits) - 1); }

/// One group's share of a job. The job's record starts its shared memory.
struct Task {
  const Group& group;
  const Job& job;
  int number;  ///< Among the job's groups.

  [[nodiscard]] SAMEBITS_FORCED const Window& window(int operand) const {
    return reinterpret_cast<const Window*>(&job + 1)[operand];
  }

  /// The shared memory that is the routine's own.
  template <class T>
  [[nodiscard]] SAMEBITS_FORCED T* room() const {
    return reinterpret_cast<T*>(group.shared() + job.record_bytes);
  }

  /// The thread's number among all of the job.
  [[nodiscard]] SAMEBITS_FORCED Index thread() const {
    return (Index{number} * kGroupSize) + group.thread();
  }

  /// The element that has this number when the axes from `axis` on are counted through.
  [[nodiscard]] SAMEBITS_FORCED std::byte* element(const Window& of, int axis, Index count) const {
    std::byte* place = Group::in_device_memory(of.offset);
#pragma unroll 1
    for (; count > 0; ++axis) place += take_digit(count, job.extent[axis]) * of.stride[axis];
    return place;
  }

  /// Axis 1 has its rows and axis 0 its columns. `count` runs through the other axes.
  template <class T>
  [[nodiscard]] SAMEBITS_FORCED Plane<T> plane(int operand, Index count) const {
    const Window& of = window(operand);
    return {element(of, 2, count), of.stride[1], of.stride[0]};
  }

  template <class T>
  [[nodiscard]] SAMEBITS_FORCED Line<T> line(int operand, Index result) const {
    const Window& of = window(operand);
    return {element(of, 0, result), of.term_stride, of.dtype};
  }
};

/// A total after one more term, by the rule of a scatter.
template <class T>
SAMEBITS_FORCED T joined(Op scatter, DType dtype, T total, T term) {
  with_scatter_op(scatter, [&](auto op) {
    if constexpr (std::is_same_v<T, Word>) {
      if (dtype == DType::u64) {
        total = static_cast<Word>(with_term<op(), std::uint64_t>(total, term));
        return;
      }
    }
    total = with_term<op()>(total, term);
  });
  return total;
}

}  // namespace samebits::detail::gpu

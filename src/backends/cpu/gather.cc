#include "backends/cpu/gather.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

#include "backends/cpu/planes.h"

namespace samebits::detail {
namespace {

template <class T>
void look_up(const T* table, Index limit, T fill, const Index* indices, Index count, T* to) {
#pragma GCC unroll 4
  for (Index i = 0; i < count; ++i) {
    const Index index = indices[i];
    if (static_cast<std::uint64_t>(index) < static_cast<std::uint64_t>(limit)) [[likely]] {
      to[i] = table[index];
    } else {
      const Index offset = indexed_offset(index, limit, 1);
      to[i] = offset < 0 ? fill : table[offset];
    }
  }
}

// A call to memcpy would take longer than the short lines of a convolution's patches.
template <class T>
void copy_line(Line<T> from, Line<T> to, Index length) {
  constexpr Index kStep = 16 / sizeof(T), kLongLine = 32 * kStep;
  if (to.stride == 1 && from.stride == 2) {
    for (Index i = 0; i < length; ++i) to.first[i] = from.first[2 * i];
  } else if (to.stride != 1 || from.stride != 1 || length < kStep) {
    for (Index i = 0; i < length; ++i) to[i] = from[i];
  } else if (length >= kLongLine) {
    std::memcpy(to.first, from.first, length * sizeof(T));
  } else {
    for (Index i = 0; i + kStep < length; i += kStep) {
      asm("" : "+r"(i));  // Otherwise the compiler makes that call of this loop.
      std::memcpy(to.first + i, from.first + i, kStep * sizeof(T));
    }
    std::memcpy(to.first + length - kStep, from.first + length - kStep, kStep * sizeof(T));
  }
}

template <class T>
void gather_plane(const Call& call) {
  const auto [lines, length] = joined_plane_size(call);
  const Plane<T> results(call, 0), sources(call, 1);
  const Plane<Index> all_indices(call, 2);
  const Index limit = call.instruction->limit, pitch = call.instruction->pitch;
  const auto fill = convert_number<T>(call.instruction->number);
  for (Index line = 0; line < lines; ++line) {
    const Line<T> to = results[line], from = sources[line];
    const Line<Index> indices = all_indices[line];
    if (const Index same = indexed_offset(indices[0], limit, pitch);
        indices.stride == 0 && same >= 0) {
      copy_line<T>({from.first + same, from.stride}, to, length);
      continue;
    }
    if (to.stride == 1 && indices.stride == 1 && from.stride == 0 && pitch == 1) {
      look_up(from.first, limit, fill, indices.first, length, to.first);
      continue;
    }
    for (Index i = 0; i < length; ++i) {
      const Index offset = indexed_offset(indices[i], limit, pitch);
      to[i] = offset < 0 ? fill : (&from[i])[offset];
    }
  }
}

template <class T>
// NOLINTNEXTLINE(misc-no-recursion): it goes as deep as there are axes.
void copy_block(const Call& call, int axis, T* from, T* to) {
  const int last = call.instruction->rank - 1;
  const Index count = call.extent[axis], from_step = call.stride(1, axis),
              to_step = call.stride(0, axis);
  if (axis + 1 < last) {
    for (Index i = 0; i < count; ++i)
      copy_block(call, axis + 1, from + (i * from_step), to + (i * to_step));
    return;
  }
  const Index length = call.extent[last], from_stride = call.stride(1, last),
              to_stride = call.stride(0, last);
  for (Index i = 0; i < count; ++i)
    copy_line<T>({from + (i * from_step), from_stride}, {to + (i * to_step), to_stride}, length);
}

// One index serves all the elements.
template <class T>
void gather_block(const Call& call) {
  const Index offset =
      indexed_offset(*call.pointer<Index>(2), call.instruction->limit, call.instruction->pitch);
  if (offset < 0) return call.each_matrix(call);
  copy_block(call, 0, call.pointer<T>(1) + offset, call.pointer<T>(0));
}

}  // namespace

Workspace prepare_gather(Call& call, Kernel& kernel) {
  kernel = over_planes(call, with_real_type(call.instruction->dtype,
                                            []<class T>(T) -> Kernel { return gather_plane<T>; }));
  const int rank = call.instruction->rank;
  if (rank > 1 && std::ranges::count(std::span(call.operands[2].stride).first(rank), 0) == rank) {
    call.each_matrix =
        std::exchange(kernel, with_real_type(call.instruction->dtype,
                                             []<class T>(T) -> Kernel { return gather_block<T>; }));
  }
  return {};
}

}  // namespace samebits::detail

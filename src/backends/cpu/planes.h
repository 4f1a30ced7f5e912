// For kernels that are written for the last two axes of a loop nest alone.
#pragma once

#include <algorithm>

#include "backends/host/kernels.h"
#include "core/thread_pool.h"

namespace samebits::detail {

/// An operand's elements along one axis.
template <class T>
struct Line {
  T* first;
  Index stride;

  T& operator[](Index i) const { return first[i * stride]; }
  [[nodiscard]] Line from(Index i) const { return {first + (i * stride), stride}; }
};

/// An operand's lines along the last axis.
template <class T>
struct Plane {
  Plane(const Call& call, int operand)
      : first(call.pointer<T>(operand)),
        line_stride(call.stride(operand, std::max(0, call.instruction->rank - 2))),
        stride(call.stride(operand, call.instruction->rank - 1)) {}

  Line<T> operator[](Index line) const { return {first + (line * line_stride), stride}; }

  T* first;
  Index line_stride, stride;
};

struct PlaneSize {
  Index lines, length;
};

inline PlaneSize plane_size(const Call& call) {
  const int inner = call.instruction->rank - 1;
  return {inner == 0 ? 1 : call.extent[inner - 1], call.extent[inner]};
}

/// The same, but as one line if each goes on where the one before it ends, as a tile's rows may.
inline PlaneSize joined_plane_size(const Call& call) {
  const PlaneSize size = plane_size(call);
  if (size.lines == 1) return size;
  const int inner = call.instruction->rank - 1;
  for (int k = 0; k < call.instruction->operand_count; ++k) {
    if (call.stride(k, inner - 1) != size.length * call.stride(k, inner)) return size;
  }
  return {1, size.lines * size.length};
}

/// A kernel for the whole of a call, given one for a plane of it. This takes the call's `plan`.
Kernel over_planes(Call& call, Kernel plane);

/// How many of `threads` are worth starting for so many elements, at a few steps each.
constexpr int parts_for(int threads, Index elements) {
  constexpr Index kElementsPerThread = kWorkPerThread / 4;
  return static_cast<int>(std::clamp<Index>(elements / kElementsPerThread, 1, threads));
}

/// Cuts `count` items into `parts`, and calls `body(part, begin, end)` for each, on a thread.
template <class Body>
// NOLINTNEXTLINE(misc-no-recursion)
void in_parts(int parts, Index count, const Body& body) {
  if (parts == 1) return body(Index{0}, Index{0}, count);
  parallel_for(parts, parts, [&](Index part, int /*worker*/) {
    body(part, count * part / parts, count * (part + 1) / parts);
  });
}

}  // namespace samebits::detail

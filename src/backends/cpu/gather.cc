#include "backends/cpu/gather.h"

#include <cstring>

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
      if (to.stride == 1 && from.stride == 1) {
        std::memcpy(to.first, from.first + same, length * sizeof(T));
      } else {
        for (Index i = 0; i < length; ++i) to[i] = (&from[i])[same];
      }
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

}  // namespace

Workspace prepare_gather(Call& call, Kernel& kernel) {
  kernel = over_planes(call, with_real_type(call.instruction->dtype,
                                            []<class T>(T) -> Kernel { return gather_plane<T>; }));
  return {};
}

}  // namespace samebits::detail

#include "backends/gpu/plan/hazards.h"

#include <algorithm>
#include <cstdlib>

namespace samebits::detail::gpu {

bool Footprint::meets(const Footprint& other) const {
  if (end <= other.begin || other.end <= begin) return false;
  if (pitch == 0 || pitch != other.pitch) return true;
  const Index ahead = (((other.begin - begin) % pitch) + pitch) % pitch;
  return ahead < width || ahead + other.width > pitch;
}

Footprint footprint_of(const Window& window, const PerAxis& extent, Index further) {
  Footprint own{window.base, window.offset, window.offset + size_of(window.dtype) + further};
  Index outer_reach = 0;
  for (int axis = 0; axis < kMaxRank; ++axis) {
    if (extent[axis] <= 1) continue;
    const Index reach = (extent[axis] - 1) * window.stride[axis];
    (reach < 0 ? own.begin : own.end) += reach;
    if (std::abs(window.stride[axis]) <= own.pitch) continue;
    own.pitch = std::abs(window.stride[axis]);
    outer_reach = std::abs(reach);
  }
  own.width = own.end - own.begin - outer_reach;
  if (own.width >= own.pitch) own.pitch = own.width = 0;
  return own;
}

int Hazards::first_wave_for(const Footprint& footprint, bool writes) const {
  int wave = 0;
  for (const Use& use : uses_[aliases_[footprint.base]]) {
    const int last = writes ? use.last_use : use.last_write;
    if (last >= wave && use.footprint.meets(footprint)) wave = last + 1;
  }
  return wave;
}

void Hazards::note(const Footprint& footprint, bool writes, int wave) {
  std::vector<Use>& uses = uses_[aliases_[footprint.base]];
  // What this write covers is now behind it.
  if (writes && footprint.pitch == 0) {
    std::erase_if(uses, [&](const Use& use) {
      return use.footprint.begin >= footprint.begin && use.footprint.end <= footprint.end;
    });
  }
  auto same = std::ranges::find(uses, footprint, &Use::footprint);
  if (same == uses.end()) same = uses.insert(same, {footprint, -1, -1});
  same->last_use = std::max(same->last_use, wave);
  if (writes) same->last_write = wave;
}

}  // namespace samebits::detail::gpu

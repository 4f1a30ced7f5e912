// Jobs run in waves. One must come in a later wave than any that writes what it uses, or that reads
// what it writes.
#pragma once

#include <vector>

#include "backends/gpu/job.h"

namespace samebits::detail::gpu {

/// Some bytes of a base: from `begin` to `end`, and with a `pitch`, only `width` in each of those.
struct Footprint {
  int base;
  Index begin, end;
  Index pitch = 0, width = 0;

  bool operator==(const Footprint&) const = default;
  [[nodiscard]] bool meets(const Footprint& other) const;
};

/// Of a window over these extents. It may reach `further` bytes beyond each element.
Footprint footprint_of(const Window& window, const PerAxis& extent, Index further = 0);

class Hazards {
 public:
  /// Bases with one address have the same entry in `aliases`.
  explicit Hazards(std::vector<int> aliases)
      : aliases_(std::move(aliases)), uses_(aliases_.size()) {}

  [[nodiscard]] int first_wave_for(const Footprint& footprint, bool writes) const;
  void note(const Footprint& footprint, bool writes, int wave);

 private:
  struct Use {
    Footprint footprint;
    int last_write, last_use;
  };

  std::vector<int> aliases_;
  std::vector<std::vector<Use>> uses_;  // By base.
};

}  // namespace samebits::detail::gpu

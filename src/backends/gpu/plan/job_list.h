// The jobs of a batch, each in its wave. No choice in this folder changes a bit.
#pragma once

#include <span>
#include <vector>

#include "backends/gpu/plan/hazards.h"
#include "backends/gpu/plan/nest.h"

namespace samebits::detail::gpu {

class JobList {
 public:
  struct Item {
    Nest nest;
    Index groups;
    Index room_bytes;  ///< Of shared memory, beside its record.
    int wave;
  };

  /// Its jobs keep what they need for a moment in `scratch_base`.
  JobList(int units, std::vector<int> aliases, int scratch_base);

  /// The jobs that `cut` appends run one after another. They use only these bytes, and scratch. The
  /// first `result_count` footprints are written.
  template <class Cut>
  void add(std::span<const Footprint> footprints, int result_count, const Cut& cut) {
    begin(footprints, result_count);
    cut();
    finish(footprints, result_count);
  }

  void append(Routine routine, Nest nest, Index groups, Index room_bytes = 0);

  /// Says that the jobs from here on read only scratch.
  void end_reading() { last_reading_ = std::min(last_reading_, wave_ - 1); }

  /// Room for that many `copies` of an array of `item` bytes for each of the extents. Its term
  /// stride leads from one copy to the next.
  Window take_scratch(DType dtype, Index item, const PerAxis& extent, Index copies = 1);

  /// Multiprocessors, or cores.
  [[nodiscard]] Index units() const { return units_; }
  /// As many groups of the general kernel as the device runs at once.
  [[nodiscard]] Index busy_groups() const { return groups_per_unit(Kernel::general) * units(); }

  [[nodiscard]] const std::vector<Item>& items() const { return items_; }
  [[nodiscard]] Index scratch_end() const { return scratch_end_; }

 private:
  void begin(std::span<const Footprint> footprints, int result_count);
  void finish(std::span<const Footprint> footprints, int result_count);

  int units_;
  Hazards hazards_;
  std::vector<Item> items_;
  int wave_ = 0, last_reading_ = 0;
  Footprint scratch_;  // That of the latest instruction.
  Index scratch_end_ = 0;
};

}  // namespace samebits::detail::gpu

#pragma once

#include <algorithm>

#include "backends/gpu/device.h"
#include "backends/gpu/job_list.h"

namespace samebits::detail::gpu {

/// A job list on the device. Only its bases are ever sent again, and only when they have changed.
class Recording {
 public:
  Recording(Device& device, const JobList& list, int group_size, std::size_t base_count)
      : device_(device), launches_(list.launches), sent_(base_count) {
    std::vector<std::byte> image;
    const auto pack = [&](Region table) {
      const Index offset = std::ssize(image);
      image.resize(offset + round_up(table.bytes, kCacheLine));
      copy_bytes(table, {image.data() + offset, table.bytes});
      return offset;
    };
    const std::array offsets = {pack(region_of(list.jobs)), pack(region_of(list.windows)),
                                pack(region_of(list.steps)), pack(region_of(sent_))};
    tables_ = moved_to(&device, {region_of(image), {}});
    bases_ = tables_.part(offsets[3], region_of(sent_).bytes);
    const std::byte* const start = device.locate(tables_);
    batch_.tables = {reinterpret_cast<const Job*>(start + offsets[0]),
                     reinterpret_cast<const Window*>(start + offsets[1]),
                     reinterpret_cast<const MapStep*>(start + offsets[2]),
                     reinterpret_cast<std::byte* const*>(start + offsets[3])};
    batch_.launches = launches_.data();
    batch_.count = static_cast<int>(launches_.size());
    batch_.group_size = group_size;
  }

  ~Recording() { device_.forget(batch_); }
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  void run(const std::vector<std::byte*>& bases) {
    if (!std::equal(sent_.begin(), sent_.end(), bases.begin())) {
      copy_bytes(region_of(bases), bases_);
      std::copy_n(bases.begin(), sent_.size(), sent_.begin());
    }
    device_.launch(batch_);
  }

 private:
  Device& device_;
  std::vector<Launch> launches_;
  std::vector<std::byte*> sent_;
  Buffer tables_;
  Region bases_;
  Batch batch_{};
};

}  // namespace samebits::detail::gpu

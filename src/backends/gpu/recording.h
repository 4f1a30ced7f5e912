#pragma once

#include "backends/gpu/device.h"
#include "backends/gpu/plan/job_list.h"

namespace samebits::detail::gpu {

/// A job list on the device, with its launches. Only its bases are ever sent again.
class Recording {
 public:
  Recording(Device& device, const JobList& list, std::size_t base_count);

  void run(std::span<std::byte* const> bases);

 private:
  Device& device_;
  std::vector<Launch> launches_;
  Tables tables_{};
  Buffer records_, further_bases_;
  std::vector<std::byte*> sent_;  // What those hold.
};

}  // namespace samebits::detail::gpu

#include "core/cpu_count.h"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "core/cgroup.h"
#include "core/dtype.h"

namespace samebits::detail {
namespace {

int affinity_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace

std::optional<int> cgroup_quota(const std::filesystem::path& root, std::filesystem::path group) {
  std::optional<int> tightest;
  for (group = group.relative_path();; group = group.parent_path()) {
    Index quota = 0;  // No limit is written "max" or -1, and neither reads as positive.
    Index period = 0;
    if (!(std::ifstream(root / group / "cpu.max") >> quota >> period)) {
      std::ifstream(root / "cpu" / group / "cpu.cfs_quota_us") >> quota;
      std::ifstream(root / "cpu" / group / "cpu.cfs_period_us") >> period;
    }
    if (quota > 0 && period > 0) {
      const auto cores = static_cast<int>(ceil_div(quota, period));
      tightest = std::min(cores, tightest.value_or(cores));
    }
    if (group.empty()) return tightest;
  }
}

int usable_cores(int ranks_on_host) {
  static const std::optional<int> quota = cgroup_quota("/sys/fs/cgroup", own_cgroup("cpu"));
  return share_of_cores(affinity_cores(), static_cast<int>(std::thread::hardware_concurrency()),
                        quota, ranks_on_host);
}

int share_of_cores(int allowed, int on_host, std::optional<int> quota, int ranks_on_host) {
  const int all = std::max(allowed, on_host);
  return std::clamp(std::min(all, quota.value_or(all)) / ranks_on_host, 1, allowed);
}

}  // namespace samebits::detail

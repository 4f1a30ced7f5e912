#pragma once

#include <filesystem>
#include <optional>

namespace samebits::detail {

/// The cores that this process may use, within its affinity mask and its cgroup's quota. The ranks
/// of one host share its cores and that quota.
int usable_cores(int ranks_on_host = 1);

/// The same, from the cores in the mask and on the host. A launcher may have given each rank a mask
/// of its own, so that is not divided.
int share_of_cores(int allowed, int on_host, std::optional<int> quota, int ranks_on_host);

/// The tightest CPU quota on `group` and its ancestors, in whole cores, for cgroup v2 or v1
/// mounted at `root`.
std::optional<int> cgroup_quota(const std::filesystem::path& root, std::filesystem::path group);

}  // namespace samebits::detail

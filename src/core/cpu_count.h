#pragma once

#include <filesystem>
#include <optional>

namespace samebits::detail {

/// The cores that this process may use, within its affinity mask and its cgroup's quota.
int usable_cores();

/// The tightest CPU quota on `group` and its ancestors, in whole cores, for cgroup v2 or v1
/// mounted at `root`.
std::optional<int> cgroup_quota(const std::filesystem::path& root, std::filesystem::path group);

}  // namespace samebits::detail

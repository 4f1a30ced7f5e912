#pragma once

#include <filesystem>
#include <string_view>

namespace samebits::detail {

/// This process's control group for a controller such as "cpu", in cgroup v1 or else v2.
std::filesystem::path own_cgroup(std::string_view controller);

}  // namespace samebits::detail

// The memory that the process may have. It decides whether work is refused, never how it is done.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace samebits::detail {

/// The least that some work takes, in bytes. A double cannot wrap around.
struct MemoryNeed {
  double mapped = 0;        ///< All that is allocated at one time.
  double written = 0;       ///< The part of that which is sure to be used.
  double largest = 0;       ///< The largest single piece from `allocate_host`.
  double mapped_files = 0;  ///< Addresses for files, which take no memory.
};

struct Shortage {
  std::string text;   ///< "needs at least ..., but ...".
  bool counts_files;  ///< Whether the limit is on addresses, so that a file is no way round it.
};

/// Nothing unless the need is sure to pass a resource limit, the cgroup's, or the machine's memory
/// and swap. For a need of a few megabytes it asks the system nothing.
std::optional<Shortage> shortage_of(const MemoryNeed& need);

/// The most bytes, with that much `swap`, that `group` and its ancestors allow, for cgroup v2 or v1
/// mounted at `root`. It is infinite if they set no limit.
double cgroup_memory(const std::filesystem::path& root, std::filesystem::path group, double swap);

}  // namespace samebits::detail

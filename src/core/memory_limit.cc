#include "core/memory_limit.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <fstream>

#include "core/cgroup.h"
#include "core/text.h"

namespace samebits::detail {
namespace {

// The program itself takes about as much.
constexpr double kSlightNeed = 16e6;

// Infinite for "max", and for a file that is not there.
double number_in(const std::filesystem::path& file) {
  double number = 0;
  return std::ifstream(file) >> number ? number : kInfinity;
}

double resource_limit(int resource) {
  rlimit limit{};
  const bool is_set = getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  return is_set ? static_cast<double>(limit.rlim_cur) : kInfinity;
}

std::string amount_text(double bytes) {
  if (bytes < 1e10) return size_text(static_cast<Index>(bytes));
  return bytes < 1e13 ? fmt::format("{:.1f}GB", bytes / 1e9)
                      : fmt::format("{:.4g}TB", bytes / 1e12);
}

}  // namespace

double cgroup_memory(const std::filesystem::path& root, std::filesystem::path group, double swap) {
  double memory = kInfinity, both = kInfinity;
  for (group = group.relative_path();; group = group.parent_path()) {
    memory = std::min({memory, number_in(root / group / "memory.max"),
                       number_in(root / "memory" / group / "memory.limit_in_bytes")});
    swap = std::min(swap, number_in(root / group / "memory.swap.max"));
    both = std::min(both, number_in(root / "memory" / group / "memory.memsw.limit_in_bytes"));
    if (group.empty()) return std::min(both, memory + swap);
  }
}

std::optional<Shortage> shortage_of(const MemoryNeed& need) {
  if (need.mapped + need.mapped_files < kSlightNeed) return std::nullopt;
  struct sysinfo facts{};
  const bool known = sysinfo(&facts) == 0;
  const double swap = known ? static_cast<double>(facts.totalswap) * facts.mem_unit : kInfinity;
  const double machine = swap + (static_cast<double>(facts.totalram) * facts.mem_unit);
  // Unless it is set to grant anything, Linux refuses one piece that is larger than the machine.
  const bool grants_anything = number_in("/proc/sys/vm/overcommit_memory") == 1;
  struct Limit {
    double needed, allowed;
    std::string_view name;
    bool counts_files = false;
  };
  for (const Limit& limit : std::initializer_list<Limit>{
           {need.mapped + need.mapped_files, resource_limit(RLIMIT_AS), "ulimit -v allows", true},
           {need.mapped, resource_limit(RLIMIT_DATA), "ulimit -d allows"},
           {need.written, cgroup_memory("/sys/fs/cgroup", own_cgroup("memory"), swap),
            "the container or cgroup allows"},
           {std::max(need.written, grants_anything ? 0 : need.largest), machine,
            "this machine has"}}) {
    if (limit.needed <= limit.allowed) continue;
    return Shortage{fmt::format("needs at least {} of memory, but {} {}", amount_text(limit.needed),
                                limit.name, amount_text(limit.allowed)),
                    limit.counts_files};
  }
  return std::nullopt;
}

}  // namespace samebits::detail

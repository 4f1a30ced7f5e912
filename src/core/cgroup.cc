#include "core/cgroup.h"

#include <fstream>
#include <string>

namespace samebits::detail {

// Lines of /proc/self/cgroup read "id:controllers:path". Version 2 lists no controllers.
std::filesystem::path own_cgroup(std::string_view controller) {
  const std::string wanted = "," + std::string(controller) + ",";
  std::ifstream file("/proc/self/cgroup");
  std::string unified;
  for (std::string id, controllers, path; std::getline(file, id, ':') &&
                                          std::getline(file, controllers, ':') &&
                                          std::getline(file, path);) {
    if (("," + controllers + ",").find(wanted) != std::string::npos) return path;
    if (controllers.empty()) unified = path;
  }
  return unified;
}

}  // namespace samebits::detail

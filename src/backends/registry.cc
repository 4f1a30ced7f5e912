#include <deque>

#include "backends/backend.h"
#include "backends/cpu/cpu.h"
#include "backends/host/host_backend.h"
#include "backends/reference/reference.h"

namespace samebits::detail {

const std::vector<const Backend*>& host_backends() {
  static std::deque<HostBackend> hosts;
  static const std::vector<const Backend*> backends = [] {
    std::vector<const Backend*> all;
    for (const KernelSet& kernels : cpu_kernels())
      all.push_back(&hosts.emplace_back("cpu", kernels));
    all.push_back(&hosts.emplace_back("reference", reference_kernels()));
    return all;
  }();
  return backends;
}

}  // namespace samebits::detail

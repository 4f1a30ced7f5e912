#include "cluster/mpi.h"

#include <algorithm>
#include <cstdlib>

#include "core/plugins.h"

namespace samebits::detail {

bool is_among_mpi_ranks() {
  // Open MPI sets the first, and MPICH and its relatives the second.
  return std::ranges::any_of(std::array{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}, [](const char* name) {
    const char* const size = std::getenv(name);
    return size != nullptr && std::strtol(size, nullptr, 10) > 1;
  });
}

MpiTransport::MpiTransport() {
  const LoadedPlugin loaded = load_plugin("mpi", true);  // Open MPI loads parts of itself later.
  if (loaded.table == nullptr) {
    fail("a fit on several ranks needs MPI\n{} Install MPI, and build samebits again.",
         loaded.trouble);
  }
  plugin_ = static_cast<const MpiPlugin*>(loaded.table);
  plugin_->start(&rank_, &size_, &ranks_on_host_);
  if (size_ > 1) return;
  plugin_->finish();
  fail(
      "this launcher is not that of the MPI with which samebits was built\nUse that one's mpirun.");
}

MpiTransport::~MpiTransport() { plugin_->finish(); }

void MpiTransport::send(int to, std::string bytes) {
  plugin_->send(to, bytes.data(), static_cast<int>(bytes.size()));
}

std::pair<int, std::string> MpiTransport::receive() {
  int from = 0;
  int count = 0;
  plugin_->wait_for_any(&from, &count);
  std::string bytes(count, '\0');
  plugin_->receive(from, bytes.data(), count);
  return {from, std::move(bytes)};
}

}  // namespace samebits::detail

#include "cluster/mpi.h"

#include <cstdlib>
#include <optional>

#include "core/plugins.h"

namespace samebits::detail {

namespace {

// The first of these variables that is set.
std::optional<long> number_in(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* const text = std::getenv(name)) return std::strtol(text, nullptr, 10);
  }
  return std::nullopt;
}

// Open MPI's launcher sets the first, and those of MPICH and its relatives the second. PMIx gives
// only a rank, so under `srun --mpi=pmix` Slurm is asked.
std::optional<long> launched_ranks() {
  if (const auto size = number_in({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"})) return size;
  return number_in({"PMIX_RANK"}) ? number_in({"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"}) : 1;
}

}  // namespace

bool is_among_mpi_ranks() { return launched_ranks().value_or(2) > 1; }

MpiTransport::MpiTransport() {
  const LoadedPlugin loaded = load_plugin("mpi", true);  // Open MPI loads parts of itself later.
  if (loaded.table == nullptr) {
    fail("a fit on several ranks needs MPI\n{} Install MPI, and build samebits again.",
         loaded.trouble);
  }
  plugin_ = static_cast<const MpiPlugin*>(loaded.table);
  plugin_->start(&rank_, &size_, &ranks_on_host_);
  if (size_ > 1 || (!launched_ranks() && number_in({"PMIX_RANK"}) == 0)) return;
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

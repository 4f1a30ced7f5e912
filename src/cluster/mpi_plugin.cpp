#include "cluster/mpi_plugin.h"

#include <mpi.h>

#include <list>
#include <string>

namespace samebits::detail {
namespace {

struct Outgoing {
  std::string bytes;
  MPI_Request request = MPI_REQUEST_NULL;
};

std::list<Outgoing> outgoing;

void start(int* rank, int* size, int* ranks_on_host) {
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, rank);
  MPI_Comm_size(MPI_COMM_WORLD, size);
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Comm_size(host, ranks_on_host);
  MPI_Comm_free(&host);
}

void send(int to, const char* bytes, int count) {
  outgoing.remove_if([](Outgoing& earlier) {
    int done = 0;
    MPI_Test(&earlier.request, &done, MPI_STATUS_IGNORE);
    return done != 0;
  });
  Outgoing& own = outgoing.emplace_back(Outgoing{std::string(bytes, count)});
  MPI_Isend(own.bytes.data(), count, MPI_BYTE, to, 0, MPI_COMM_WORLD, &own.request);
}

void wait_for_any(int* from, int* count) {
  MPI_Status status;
  MPI_Probe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
  MPI_Get_count(&status, MPI_BYTE, count);
  *from = status.MPI_SOURCE;
}

void receive(int from, char* bytes, int count) {
  MPI_Recv(bytes, count, MPI_BYTE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// After a failure, some messages are never received.
void finish() {
  for (Outgoing& each : outgoing) MPI_Request_free(&each.request);
  MPI_Finalize();
}

}  // namespace
}  // namespace samebits::detail

extern "C" [[gnu::visibility("default")]] const samebits::detail::MpiPlugin* samebits_plugin() {
  using namespace samebits::detail;
  static const MpiPlugin plugin = {SAMEBITS_VERSION, start, send, wait_for_any, receive, finish};
  return &plugin;
}

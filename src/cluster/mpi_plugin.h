// The C interface of the MPI plug-in. It only carries bytes: no MPI reduction touches a result.
#pragma once

namespace samebits::detail {

/// MPI ends the job if one of these fails.
struct MpiPlugin {
  const char* version;
  void (*start)(int* rank, int* size, int* ranks_on_host);
  void (*send)(int to, const char* bytes, int count);  ///< It copies them, and does not wait.
  void (*wait_for_any)(int* from, int* count);
  void (*receive)(int from, char* bytes, int count);
  void (*finish)();
};

}  // namespace samebits::detail

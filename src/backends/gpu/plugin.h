// The C interface between the library and a GPU plug-in. A plug-in has the kernels and talks to the
// driver. All planning is the library's.
#pragma once

#include "backends/gpu/job.h"

namespace samebits::detail::gpu {

struct Facts {
  Index memory_bytes;
  int units;  ///< Multiprocessors, or cores.
  /// How DLPack names the device, and the stream of our work there. Without streams, that is 0.
  int dlpack_type, dlpack_id;
  std::intptr_t stream;
};

enum class Crossing : std::uint8_t { none, to_device, to_host };

/// Null, or a message that lasts until the thread's next call.
using Failure = const char*;

/// A device does its work in the order of the calls, which must not overlap. A call may return
/// before that is done, but not while it still needs the host's memory.
struct Plugin {
  const char* version;  ///< The rest may be used only by a library of the same version.
  Failure (*count)(int* devices);
  Failure (*open)(int index, void** device, Facts* facts);
  Failure (*allocate)(void* device, Index bytes, void** address);  ///< Null if there is no room.
  Failure (*release)(void* device, void* address);
  Failure (*zero)(void* device, void* address, Index bytes);
  Failure (*copy)(void* device, const void* from, void* to, Index bytes, Crossing crossing);
  Failure (*launch)(void* device, const Tables* tables, const Launch* launches, int count);
  /// Makes the later work of another library's stream, as DLPack names it, follow ours so far.
  Failure (*precede)(void* device, std::intptr_t stream);
  Failure (*wait)(void* device, bool for_other_libraries);
};

}  // namespace samebits::detail::gpu

/// The one symbol that a plug-in exports.
extern "C" [[gnu::visibility("default")]] const samebits::detail::gpu::Plugin* samebits_plugin();

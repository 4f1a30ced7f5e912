// The C interface between the library and a GPU plug-in. A plug-in has the kernels and talks to the
// driver. All planning is the library's.
#pragma once

#include "backends/gpu/job.h"

namespace samebits::detail::gpu {

struct Facts {
  Index memory_bytes;
  int units;          ///< Multiprocessors, or cores.
  int largest_group;  ///< In threads.
};

enum class Crossing : std::uint8_t { none, to_device, to_host };

/// Launches that run in order.
struct Batch {
  Tables tables;
  const Launch* launches;
  int count;
  int group_size;
  bool has_run;
  void* recording;  ///< The plug-in's own, and null at first.
};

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
  Failure (*launch)(void* device, Batch* batch);
  Failure (*forget)(void* device, void* recording);
  Failure (*wait)(void* device);
};

}  // namespace samebits::detail::gpu

/// The one symbol that a plug-in exports.
extern "C" [[gnu::visibility("default")]] const samebits::detail::gpu::Plugin* samebits_plugin();

// Finds the GPU plug-ins. None is loaded, and no driver is started, until one of these asks for it.
#pragma once

#include <string>

#include "backends/backend.h"

namespace samebits::detail {

/// Every device of every plug-in: "cuda", "cuda:1", "sycl".
std::vector<std::string> gpu_names();

/// Opens the device of that name, where "cuda:0" is "cuda". Null if there is none.
const Backend* find_gpu(std::string_view name);

/// Why `find_gpu` finds nothing, and what to install. It is empty or ends in a space.
std::string gpu_advice(std::string_view name);

}  // namespace samebits::detail

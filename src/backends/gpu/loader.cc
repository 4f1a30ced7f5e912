#include "backends/gpu/loader.h"

#include <pthread.h>
#include <unistd.h>

#include <cstdlib>

#include "backends/gpu/gpu_backend.h"
#include "core/error.h"
#include "core/float_mode.h"
#include "core/plugins.h"
#include "core/text.h"

namespace samebits::detail {
namespace {

struct Platform {
  std::string_view name, how_to_build, what_it_needs;
  std::optional<pid_t> searched_by{};
  const gpu::Plugin* plugin = nullptr;
  std::string trouble{};
  std::vector<gpu::Device*> devices{};  // Null until they are opened, and then never closed.
  std::vector<const Backend*> backends{};

  [[nodiscard]] std::string name_of(std::size_t index) const {
    return index == 0 ? std::string(name) : fmt::format("{}:{}", name, index);
  }
};

// A child of `fork` must not inherit it locked.
std::mutex& platforms_mutex() {
  static std::mutex mutex;
  const auto unlock = [] { mutex.unlock(); };
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { mutex.lock(); }, unlock, unlock);
  return mutex;
}

// They are never destroyed, since devices must not be.
std::array<Platform, 2>& platforms() {
  static auto* const all = new std::array<Platform, 2>{{
      {"cuda",
       "Install the CUDA toolkit 12.9 or later, with nvcc on the PATH, and build samebits again.",
       "an NVIDIA GPU, with a driver as new as the CUDA toolkit"},
      {"sycl", "Run `make build-all`, or build samebits again with icpx on the PATH.",
       "a device with f64, and its OpenCL or Level Zero driver"},
  }};
  return *all;
}

// Returns why it has no device, or nothing.
std::string load(Platform& platform) {
  const LoadedPlugin loaded = load_plugin(platform.name);
  if (loaded.table == nullptr) return fmt::format("{} {}", loaded.trouble, platform.how_to_build);
  platform.plugin = static_cast<const gpu::Plugin*>(loaded.table);
  int count = 0;
  const gpu::Failure failure = platform.plugin->count(&count);
  if (failure != nullptr || count == 0) {
    return fmt::format("It needs {} ({}).", platform.what_it_needs,
                       failure != nullptr ? printable(failure) : "none was found");
  }
  platform.devices.resize(count);
  platform.backends.resize(count);
  return "";
}

Platform& searched(Platform& platform) {
  if (platform.searched_by) return platform;
  const DefaultFloatMode mode;  // A driver's threads start with ours.
  platform.trouble = load(platform);
  platform.searched_by = getpid();
  return platform;
}

Platform* platform_of(std::string_view device) {
  for (Platform& platform : platforms()) {
    if (device.substr(0, device.find(':')) == platform.name) return &searched(platform);
  }
  return nullptr;
}

// This runs before the drivers' own handlers, which were registered earlier.
void finish_devices() {
  for (const Platform& platform : platforms()) {
    for (gpu::Device* device : platform.devices) {
      if (device != nullptr) device->finish();
    }
  }
}

const Backend* opened(Platform& platform, std::size_t index) {
  if (platform.backends[index] != nullptr) return platform.backends[index];
  if (platform.searched_by != getpid()) gpu::refuse_after_fork(platform.name_of(index));
  const DefaultFloatMode mode;
  platform.devices[index] =
      new gpu::Device(*platform.plugin, static_cast<int>(index), platform.name_of(index));
  std::atexit(finish_devices);
  return platform.backends[index] = new gpu::GpuBackend(*platform.devices[index]);
}

}  // namespace

std::vector<std::string> gpu_names() {
  const std::scoped_lock lock(platforms_mutex());
  std::vector<std::string> names;
  for (Platform& platform : platforms()) {
    for (std::size_t index = 0; index < searched(platform).devices.size(); ++index)
      names.push_back(platform.name_of(index));
  }
  return names;
}

const Backend* find_gpu(std::string_view name) {
  const std::scoped_lock lock(platforms_mutex());
  Platform* const platform = platform_of(name);
  for (std::size_t index = 0; platform != nullptr && index < platform->devices.size(); ++index) {
    if (name == platform->name_of(index) || name == fmt::format("{}:{}", platform->name, index))
      return opened(*platform, index);
  }
  return nullptr;
}

std::string gpu_advice(std::string_view name) {
  const std::scoped_lock lock(platforms_mutex());
  const Platform* const platform = platform_of(name);
  return platform == nullptr || platform->trouble.empty() ? "" : platform->trouble + " ";
}

}  // namespace samebits::detail

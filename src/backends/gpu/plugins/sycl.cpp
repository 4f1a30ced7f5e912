// The SYCL plug-in: the shim, and the runtime's calls.
#include <algorithm>
#include <cstdlib>
#include <sycl/sycl.hpp>

#include "backends/gpu/plugins/exports.h"

namespace samebits::detail::gpu {

struct Group {
  static constexpr bool kHasTensorCores = false;

  [[nodiscard]] int thread() const { return static_cast<int>(item.get_local_id(0)); }
  [[nodiscard]] int number() const { return static_cast<int>(item.get_group(0)); }
  void barrier() const { sycl::group_barrier(item.get_group()); }
  [[nodiscard]] std::byte* shared() const { return memory; }
  static std::byte* in_device_memory(Index address) { return std::bit_cast<std::byte*>(address); }

  // The queue is in order, and a fetch is a plain copy.
  static void follow_earlier_work() {}
  template <class T>
  static void fetch(T* to, const std::byte* from) {
    *to = *reinterpret_cast<const T*>(from);
  }
  static void end_fetches() {}
  template <int kLeft>
  static void await_fetches() {}

  sycl::nd_item<1> item;
  std::byte* memory;
};

}  // namespace samebits::detail::gpu

#include "backends/gpu/kernels/kernels.h"

namespace samebits::detail::gpu {

template <Kernel kKernel>
struct Named;

namespace {

// Those with f64, subnormal numbers in f32 and room for a group, the GPUs first.
std::vector<sycl::device> usable_devices() {
  std::vector<sycl::device> devices;
  for (const bool gpus : {true, false}) {
    for (const sycl::device& device : sycl::device::get_devices()) {
      const auto f32 = device.get_info<sycl::info::device::single_fp_config>();
      if (device.is_gpu() == gpus && device.has(sycl::aspect::fp64) &&
          device.has(sycl::aspect::usm_device_allocations) &&
          device.get_info<sycl::info::device::max_work_group_size>() >= kGroupSize &&
          std::ranges::count(f32, sycl::info::fp_config::denorm) > 0)
        devices.push_back(device);
    }
  }
  return devices;
}

void throw_first(const sycl::exception_list& errors) {
  if (errors.size() > 0) std::rethrow_exception(*errors.begin());
}

class Sycl {
 public:
  // Intel's runtime for the CPU would run the threads of a group in the lanes of vectors. These
  // kernels branch too much for that: it makes them ten times slower.
  static int count() {
    setenv("CL_CONFIG_USE_VECTORIZER", "False", 0);  // NOLINT(concurrency-mt-unsafe)
    return static_cast<int>(usable_devices().size());
  }

  Sycl(int index, Facts& facts)
      : queue_(usable_devices().at(index), throw_first, sycl::property::queue::in_order()) {
    namespace info = sycl::info::device;
    const sycl::device device = queue_.get_device();
    const std::vector<sycl::device> all = sycl::device::get_devices();
    constexpr int kDlpackOneApi = 14;
    facts = {static_cast<Index>(device.get_info<info::global_mem_size>()),
             static_cast<int>(device.get_info<info::max_compute_units>()), kDlpackOneApi,
             static_cast<int>(std::ranges::find(all, device) - all.begin()), 0};
  }

  void* allocate(Index bytes) { return sycl::malloc_device(bytes, queue_); }

  void release(void* address) {
    wait(false);
    sycl::free(address, queue_);
  }

  void zero(void* address, Index bytes) { queue_.memset(address, 0, bytes); }

  void copy(const void* from, void* to, Index bytes, Crossing crossing) {
    queue_.memcpy(to, from, bytes);
    if (crossing != Crossing::none) wait(false);
  }

  void launch(const Tables& tables, std::span<const Launch> launches) {
    for (const Launch& each : launches)
      with_kernel(each.kernel, [&](auto named) { start<named.value>(tables, each); });
  }

  // Other libraries' queues are not known here.
  void precede(std::intptr_t /*stream*/) { wait(false); }
  void wait(bool /*for_other_libraries*/) { queue_.wait_and_throw(); }

 private:
  template <Kernel kKernel>
  void start(const Tables& tables, const Launch& launch) {
    const sycl::nd_range<1> range(Index{launch.groups} * kGroupSize, kGroupSize);
    queue_.submit([&](sycl::handler& handler) {
      const sycl::local_accessor<Pack<double>> shared(ceil_div(launch.shared_bytes, kVectorBytes),
                                                      handler);
      handler.parallel_for<Named<kKernel>>(range, [=](sycl::nd_item<1> item) {
        run_kernel<kKernel>({item, reinterpret_cast<std::byte*>(&shared[0])}, tables, launch);
      });
    });
  }

  sycl::queue queue_;
};

}  // namespace
}  // namespace samebits::detail::gpu

const samebits::detail::gpu::Plugin* samebits_plugin() {
  using namespace samebits::detail::gpu;
  return Exports<Sycl>::plugin();
}

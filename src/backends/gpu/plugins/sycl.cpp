// The SYCL plug-in: the shim, and the runtime's calls.
#include <algorithm>
#include <sycl/sycl.hpp>

#include "backends/gpu/plugins/exports.h"

namespace samebits::detail::gpu {

struct Group {
  [[nodiscard]] int thread() const { return static_cast<int>(item.get_local_id(0)); }
  [[nodiscard]] int size() const { return static_cast<int>(item.get_local_range(0)); }
  [[nodiscard]] Index number() const { return static_cast<Index>(item.get_group(0)); }
  void barrier() const { sycl::group_barrier(item.get_group()); }
  template <class T>
  [[nodiscard]] T* shared() const {
    return reinterpret_cast<T*>(memory);
  }

  sycl::nd_item<1> item;
  double* memory;
};

}  // namespace samebits::detail::gpu

#include "backends/gpu/kernels/kernels.h"

namespace samebits::detail::gpu {
namespace {

// Those with f64 and with subnormal numbers in f32, the GPUs first.
std::vector<sycl::device> usable_devices() {
  std::vector<sycl::device> devices;
  for (const bool gpus : {true, false}) {
    for (const sycl::device& device : sycl::device::get_devices()) {
      const auto f32 = device.get_info<sycl::info::device::single_fp_config>();
      if (device.is_gpu() == gpus && device.has(sycl::aspect::fp64) &&
          device.has(sycl::aspect::usm_device_allocations) &&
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
  static int count() { return static_cast<int>(usable_devices().size()); }

  Sycl(int index, Facts& facts)
      : queue_(usable_devices().at(index), throw_first, sycl::property::queue::in_order()) {
    namespace info = sycl::info::device;
    const sycl::device device = queue_.get_device();
    facts = {static_cast<Index>(device.get_info<info::global_mem_size>()),
             static_cast<int>(device.get_info<info::max_compute_units>()),
             static_cast<int>(device.get_info<info::max_work_group_size>())};
  }

  void* allocate(Index bytes) { return sycl::malloc_device(bytes, queue_); }

  void release(void* address) {
    wait();
    sycl::free(address, queue_);
  }

  void zero(void* address, Index bytes) { queue_.memset(address, 0, bytes); }

  void copy(const void* from, void* to, Index bytes, Crossing crossing) {
    queue_.memcpy(to, from, bytes);
    if (crossing != Crossing::none) wait();
  }

  void launch(Batch* batch) {
    for (int job = 0; job < batch->count; ++job)
      with_instance(batch->launches[job], [&](auto instance) { start(instance, *batch, job); });
  }

  void forget(void* /*recording*/) {}

  void wait() { queue_.wait_and_throw(); }

 private:
  template <Kernel kKernel, class T>
  void start(Instance<kKernel, T> /*instance*/, const Batch& batch, int job) {
    const Launch& launch = batch.launches[job];
    const sycl::nd_range<1> range(launch.groups * batch.group_size, batch.group_size);
    queue_.submit([&](sycl::handler& handler) {
      const sycl::local_accessor<double> shared((launch.shared_bytes / sizeof(double)) + 1,
                                                handler);
      handler.parallel_for<Instance<kKernel, T>>(
          range, [shared, tables = batch.tables, job](sycl::nd_item<1> item) {
            run_kernel<kKernel, T>({item, &shared[0]}, tables, job);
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

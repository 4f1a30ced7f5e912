// The CUDA plug-in: the shim, and the driver's calls.
#include <cuda.h>
#include <cuda_runtime.h>
#include <device_launch_parameters.h>

#include <bit>
#include <cstring>
#include <stdexcept>
#include <string>

#include "backends/gpu/plugins/exports.h"
#include "math/device.h"

namespace samebits::detail::gpu {

extern __shared__ double2 shared_memory[];  // NOLINT(modernize-avoid-c-arrays)

#ifdef __CUDA_ARCH__
inline constexpr int kArchitecture = __CUDA_ARCH__;
#else
inline constexpr int kArchitecture = 0;
#endif

struct Group {
  // PTX does not promise the order of their terms, so only code that runs on Hopper alone uses
  // them.
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  static constexpr bool kHasTensorCores = true;
#else
  static constexpr bool kHasTensorCores = false;
#endif

  static SAMEBITS_FORCED int thread() { return static_cast<int>(threadIdx.x); }
  static SAMEBITS_FORCED int number() { return static_cast<int>(blockIdx.x); }
  static SAMEBITS_FORCED void barrier() { __syncthreads(); }
  static SAMEBITS_FORCED std::byte* shared() { return reinterpret_cast<std::byte*>(shared_memory); }

  static SAMEBITS_FORCED std::byte* in_device_memory(Index address) {
    auto* const pointer = std::bit_cast<std::byte*>(address);
    __builtin_assume(__isGlobal(pointer));  // With __cvta_global_to_generic, nvcc never finishes.
    return pointer;
  }

  // The next launch may then start too, and read its records meanwhile.
  static SAMEBITS_FORCED void follow_earlier_work() {
    if constexpr (kArchitecture >= 900) {
      asm volatile("griddepcontrol.wait;" ::: "memory");
      asm volatile("griddepcontrol.launch_dependents;");
    }
  }

  template <class T>
  static SAMEBITS_FORCED void fetch(T* to, const std::byte* from) {
    if constexpr (kArchitecture >= 800) {
      asm volatile("cp.async.ca.shared.global.L2::128B [%0], [%1], %2;" ::"r"(
                       static_cast<unsigned>(__cvta_generic_to_shared(to))),
                   "l"(__cvta_generic_to_global(from)), "n"(sizeof(T))
                   : "memory");
    } else {
      *to = *reinterpret_cast<const T*>(from);
    }
  }

  static SAMEBITS_FORCED void end_fetches() {
    if constexpr (kArchitecture >= 800) asm volatile("cp.async.commit_group;" ::: "memory");
  }

  template <int kLeft>
  static SAMEBITS_FORCED void await_fetches() {
    if constexpr (kArchitecture >= 800)
      asm volatile("cp.async.wait_group %0;" ::"n"(kLeft) : "memory");
  }

  static SAMEBITS_FORCED void multiply_add(double& c0, double& c1, double& c2, double& c3,
                                           double a0, double a1, double b) {
    asm volatile(
        "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
        "{%0, %1, %2, %3};"
        : "+d"(c0), "+d"(c1), "+d"(c2), "+d"(c3)
        : "d"(a0), "d"(a1), "d"(b));
  }
};

}  // namespace samebits::detail::gpu

#include "backends/gpu/kernels/kernels.h"

namespace samebits::detail::gpu {
namespace {

template <Kernel kKernel>
__global__ void __launch_bounds__(kGroupSize, groups_per_unit(kKernel))
    entry(const __grid_constant__ Tables tables, Launch launch) {
  run_kernel<kKernel>(Group(), tables, launch);
}

void* entry_of(Kernel kernel) {
  void* own = nullptr;
  with_kernel(kernel, [&](auto named) { own = reinterpret_cast<void*>(entry<named.value>); });
  return own;
}

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

// Linked to the driver, the plug-in would not even load on a machine without one.
template <class Function>
Function* from_driver(const char* name) {
  void* address = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault));
  if (address == nullptr) throw std::runtime_error(std::string("the driver lacks ") + name);
  return reinterpret_cast<Function*>(address);
}

// Makes a device the calling thread's for a while. Other libraries rely on that choice. It is the
// context that is restored: a thread without one reports device 0, and to select that would make a
// context there.
class Selection {
 public:
  explicit Selection(int index) {
    static auto* const get = from_driver<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
    static auto* const set = from_driver<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
    restore_ = set;
    if (get(&outer_) != CUDA_SUCCESS) throw std::runtime_error("the driver is not running");
    check(cudaSetDevice(index));
  }
  ~Selection() { restore_(outer_); }
  Selection(const Selection&) = delete;
  Selection& operator=(const Selection&) = delete;

 private:
  decltype(cuCtxSetCurrent)* restore_ = nullptr;
  CUcontext outer_ = nullptr;
};

class Cuda {
 public:
  static int count() {
    int devices = 0;
    check(cudaGetDeviceCount(&devices));
    return devices;
  }

  Cuda(int index, Facts& facts) : index_(index) {
    const Selection selection(index_);
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, index));
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    check(cudaEventCreateWithFlags(&done_, cudaEventDisableTiming));
    check(cudaMallocHost(&pinned_, kPinnedBytes));
    constexpr int kDlpackCuda = 2;
    facts = {static_cast<Index>(properties.totalGlobalMem), properties.multiProcessorCount,
             kDlpackCuda, index, std::bit_cast<std::intptr_t>(stream_)};
  }

  void* allocate(Index bytes) {
    const Selection selection(index_);
    void* address = nullptr;
    const cudaError_t status = cudaMalloc(&address, bytes);
    if (status == cudaErrorMemoryAllocation) return nullptr;
    check(status);
    return address;
  }

  void release(void* address) {
    const Selection selection(index_);
    drain();
    check(cudaFree(address));
  }

  void zero(void* address, Index bytes) {
    const Selection selection(index_);
    check(cudaMemsetAsync(address, 0, bytes, stream_));
  }

  // A few numbers go through the next part of our pinned memory, so that an upload need not wait.
  // No part is written again before the stream has been seen idle.
  void copy(const void* from, void* to, Index bytes, Crossing crossing) {
    const Selection selection(index_);
    if (crossing == Crossing::none || bytes > kPinnedBytes / 16) {
      check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_));
      if (crossing != Crossing::none) drain();
      return;
    }
    if (pinned_used_ + bytes > kPinnedBytes) drain();
    std::byte* const part = pinned_ + pinned_used_;
    pinned_used_ += round_up(bytes, 256);
    if (crossing == Crossing::to_device) {
      std::memcpy(part, from, bytes);
      return check(cudaMemcpyAsync(to, part, bytes, cudaMemcpyHostToDevice, stream_));
    }
    check(cudaMemcpyAsync(part, from, bytes, cudaMemcpyDeviceToHost, stream_));
    drain();
    std::memcpy(to, part, bytes);
  }

  void launch(Tables tables, std::span<const Launch> launches) {
    const Selection selection(index_);
    cudaLaunchAttribute early{cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    for (Launch each : launches) {
      const Loaded& kernel = loaded(each.kernel);
      const cudaLaunchConfig_t shape{
          dim3(each.groups), dim3(kGroupSize), static_cast<std::size_t>(each.shared_bytes),
          stream_,           &early,           kernel.may_start_early ? 1U : 0U};
      std::array<void*, 2> arguments = {&tables, &each};
      check(cudaLaunchKernelExC(&shape, kernel.entry, arguments.data()));
    }
  }

  // DLPack's 1 and 2 are CUDA's own handles for its two default streams.
  void precede(std::intptr_t stream) {
    const Selection selection(index_);
    check(cudaEventRecord(done_, stream_));
    check(cudaStreamWaitEvent(std::bit_cast<cudaStream_t>(stream), done_));
  }

  void wait(bool for_other_libraries) {
    const Selection selection(index_);
    if (for_other_libraries) check(cudaDeviceSynchronize());
    drain();
  }

 private:
  static constexpr Index kPinnedBytes = Index{1} << 20;

  struct Loaded {
    void* entry;
    bool may_start_early;
  };

  // Code for an older GPU does not wait for the launch before it, whichever GPU runs it.
  const Loaded& loaded(Kernel kernel) {
    Loaded& own = kernels_.at(static_cast<std::size_t>(kernel));
    if (own.entry != nullptr) return own;
    void* const entry = entry_of(kernel);
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, entry));
    check(
        cudaFuncSetAttribute(entry, cudaFuncAttributeMaxDynamicSharedMemorySize, kMostSharedBytes));
    return own = {entry, attributes.ptxVersion >= 90};
  }

  void drain() {
    check(cudaStreamSynchronize(stream_));
    pinned_used_ = 0;
  }

  int index_;
  cudaStream_t stream_ = nullptr;
  cudaEvent_t done_ = nullptr;
  std::byte* pinned_ = nullptr;
  Index pinned_used_ = 0;
  std::array<Loaded, kKernelCount> kernels_{};
};

}  // namespace
}  // namespace samebits::detail::gpu

const samebits::detail::gpu::Plugin* samebits_plugin() {
  using namespace samebits::detail::gpu;
  return Exports<Cuda>::plugin();
}

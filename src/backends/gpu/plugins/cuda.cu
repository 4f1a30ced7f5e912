// The CUDA plug-in: the shim, and the driver's calls.
#include <cuda.h>
#include <cuda_runtime.h>
#include <device_launch_parameters.h>

#include <cstring>
#include <memory>
#include <stdexcept>
#include <string>

#include "backends/gpu/plugins/exports.h"
#include "math/device.h"

namespace samebits::detail::gpu {

extern __shared__ double shared_memory[];  // NOLINT(modernize-avoid-c-arrays)

struct Group {
  [[nodiscard]] SAMEBITS_DEVICE int thread() const { return static_cast<int>(threadIdx.x); }
  [[nodiscard]] SAMEBITS_DEVICE int size() const { return static_cast<int>(blockDim.x); }
  [[nodiscard]] SAMEBITS_DEVICE Index number() const { return blockIdx.x; }
  SAMEBITS_DEVICE void barrier() const { __syncthreads(); }
  template <class T>
  [[nodiscard]] SAMEBITS_DEVICE T* shared() const {
    return reinterpret_cast<T*>(shared_memory);
  }
};

}  // namespace samebits::detail::gpu

#include "backends/gpu/kernels/kernels.h"

namespace samebits::detail::gpu {
namespace {

template <Kernel kKernel, class T>
__global__ void __launch_bounds__(kLargestGroup, 2) entry(Tables tables, int job) {
  run_kernel<kKernel, T>(Group(), tables, job);
}

template <Kernel kKernel, class T>
void* entry_of(Instance<kKernel, T> /*instance*/) {
  return reinterpret_cast<void*>(entry<kKernel, T>);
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
    facts = {static_cast<Index>(properties.totalGlobalMem), properties.multiProcessorCount,
             properties.maxThreadsPerBlock};
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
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
    check(cudaStreamSynchronize(stream_));
    check(cudaFree(address));
  }

  void zero(void* address, Index bytes) {
    const Selection selection(index_);
    check(cudaMemsetAsync(address, 0, bytes, stream_));
  }

  // The host's memory may be pinned, and is then used after the call has returned. The numbers of
  // an iteration go through memory that is not, which the driver has copied by then.
  void copy(const void* from, void* to, Index bytes, Crossing crossing) {
    const Selection selection(index_);
    const bool is_short = crossing == Crossing::to_device && bytes <= std::ssize(unpinned_);
    if (is_short) from = std::memcpy(unpinned_.data(), from, bytes);
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_));
    if (crossing != Crossing::none && !is_short) check(cudaStreamSynchronize(stream_));
  }

  // A batch that comes again becomes a graph, which starts all its kernels in one call.
  void launch(Batch* batch) {
    const Selection selection(index_);
    if (!batch->has_run || batch->count == 1) return start_each(*batch);
    if (batch->recording == nullptr) batch->recording = record(*batch);
    check(cudaGraphLaunch(static_cast<cudaGraphExec_t>(batch->recording), stream_));
  }

  void forget(void* recording) {
    const Selection selection(index_);
    check(cudaGraphExecDestroy(static_cast<cudaGraphExec_t>(recording)));
  }

  void wait() {
    const Selection selection(index_);
    check(cudaStreamSynchronize(stream_));
  }

 private:
  template <class Use>
  static void for_each_kernel(Batch& batch, const Use& use) {
    for (int job = 0; job < batch.count; ++job) {
      const Launch& each = batch.launches[job];
      std::array<void*, 2> arguments = {&batch.tables, &job};
      with_instance(each, [&](auto instance) {
        use(cudaKernelNodeParams{entry_of(instance), dim3(each.groups), dim3(batch.group_size),
                                 static_cast<unsigned>(each.shared_bytes), arguments.data(),
                                 nullptr});
      });
    }
  }

  void start_each(Batch& batch) {
    for_each_kernel(batch, [&](const cudaKernelNodeParams& kernel) {
      check(cudaLaunchKernel(kernel.func, kernel.gridDim, kernel.blockDim, kernel.kernelParams,
                             kernel.sharedMemBytes, stream_));
    });
  }

  // The stream is not captured, since another thread's cudaDeviceSynchronize would spoil that.
  static cudaGraphExec_t record(Batch& batch) {
    cudaGraph_t graph = nullptr;
    check(cudaGraphCreate(&graph, 0));
    const std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)> owner(graph, cudaGraphDestroy);
    cudaGraphNode_t last = nullptr;
    for_each_kernel(batch, [&](const cudaKernelNodeParams& kernel) {
      const bool is_first = last == nullptr;
      cudaGraphNode_t node = nullptr;
      check(cudaGraphAddKernelNode(&node, graph, is_first ? nullptr : &last, is_first ? 0 : 1,
                                   &kernel));
      last = node;
    });
    cudaGraphExec_t recording = nullptr;
    check(cudaGraphInstantiateWithFlags(&recording, graph, 0));
    return recording;
  }

  int index_;
  cudaStream_t stream_ = nullptr;
  std::array<std::byte, 16384> unpinned_{};
};

}  // namespace
}  // namespace samebits::detail::gpu

const samebits::detail::gpu::Plugin* samebits_plugin() {
  using namespace samebits::detail::gpu;
  return Exports<Cuda>::plugin();
}

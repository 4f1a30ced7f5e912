// A GPU's memory to and from other libraries, in the order of their streams and ours.
#include "arrays.h"
#include "backends/gpu/device.h"
#include "call.h"
#include "ops/ops.h"
#include "passes/plan.h"

namespace samebits::python {
namespace {

using namespace detail;

gpu::Device* gpu_of(DeviceMemory* memory) { return dynamic_cast<gpu::Device*>(memory); }

// Nothing unless a tensor can use it as it lies. Its owner may write to it again once it is given
// back, so that waits for our work.
std::optional<Tensor> over_device_array(nb::handle capsule) {
  gpu::Device* const device = gpu_of(callers_context().backend->memory());
  nb::ndarray<nb::ro, nb::c_contig> given;
  if (device == nullptr || !nb::try_cast(capsule, given, false)) return std::nullopt;
  const AnyArray array(given);
  const std::optional<DType> dtype = dtype_of(array);
  if (!dtype || !is_aligned(array, *dtype) || array.size() == 0 ||
      array.device_type() != device->facts().dlpack_type ||
      array.device_id() != device->facts().dlpack_id)
    return std::nullopt;
  Buffer buffer = borrow(array, [device] { device->wait(); });
  static_cast<Region&>(buffer) = device->region_at(buffer.address, buffer.bytes);
  const Shape shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
  return operation("an array", {},
                   [&] { return frozen(buffer, *dtype, shape, guess_row_axis(shape)); });
}

// What has `__dlpack__` for a tensor on a GPU. The consumer may let go of it while its own work
// still reads it.
nb::object lend(const Tensor& tensor, std::intptr_t stream, bool copies) {
  Buffer buffer = buffer_of(tensor);
  gpu::Device* const device = gpu_of(buffer.device);
  if (copies) buffer = copy_of(buffer.share(0, tensor.bytes()));
  constexpr std::intptr_t kNoStream = -1;
  if (stream != kNoStream) device->precede(stream);
  const nb::capsule owner(new Buffer(buffer), [](void* held) noexcept {
    const std::unique_ptr<Buffer> own(static_cast<Buffer*>(held));
    gpu_of(own->device)->follow_other_libraries();
  });
  const std::vector<std::size_t> extents(tensor.shape().begin(), tensor.shape().end());
  return nb::ndarray<nb::array_api>(device->locate(buffer), extents.size(), extents.data(), owner,
                                    nullptr, dlpack_dtype(tensor.dtype()),
                                    device->facts().dlpack_type, device->facts().dlpack_id)
      .cast();
}

using Place = std::tuple<int, int, std::intptr_t>;

std::optional<Place> place_of(DeviceMemory* memory) {
  if (memory == nullptr) return std::nullopt;
  const gpu::Facts& facts = gpu_of(memory)->facts();
  return Place(facts.dlpack_type, facts.dlpack_id, facts.stream);
}

}  // namespace

void bind_dlpack(nb::module_& module) {
  // A GPU's DLPack type and number, and our stream there, or None for the host.
  module.def("gpu_of", [](const Tensor& tensor) { return place_of(buffer_of(tensor).device); });
  module.def("gpu_in_use", [] { return place_of(callers_context().backend->memory()); });
  module.def("over_device_array", over_device_array).def("lend", lend);
  // For tests and benchmarks.
  module.def("traffic", [] {
    gpu::Device* const device = gpu_of(callers_context().backend->memory());
    const gpu::Traffic all = device == nullptr ? gpu::Traffic() : device->traffic();
    nb::dict counts;
    counts["threads"] = all.groups * gpu::kGroupSize;
    counts["bytes"] = all.crossed_bytes;
    return counts;
  });
}

}  // namespace samebits::python

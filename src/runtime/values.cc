#include "runtime/values.h"

#include <algorithm>

#include "core/error.h"
#include "core/float_mode.h"
#include "ops/ops.h"
#include "runtime/context.h"
#include "runtime/function.h"

namespace samebits::detail {
namespace {

// Calls `move(part of the values, its memory, a host buffer as large)`, a buffer at a time.
template <class Values, class Move>
void in_batches(Values values, DType dtype, Region memory, Move move) {
  constexpr Index kBatch = 2048;
  const DefaultFloatMode mode;
  const Index item = size_of(dtype);
  ensure(memory.bytes == std::ssize(values) * item, "the values fill the memory");
  std::array<std::byte, kBatch * sizeof(double)> host;
  for (Index first = 0; first < std::ssize(values); first += kBatch) {
    const Index count = std::min(kBatch, std::ssize(values) - first);
    move(values.subspan(first, count), memory.part(first * item, count * item), host.data());
  }
}

}  // namespace

Tensor allocate(DType dtype, const Shape& shape, int row_axis) {
  return stored(context().backend->allocate(element_count(shape) * size_of(dtype)), dtype, shape,
                row_axis);
}

Tensor from_values(std::span<const double> values, DType dtype, const Shape& shape, int row_axis) {
  Tensor tensor = allocate(dtype, shape, row_axis);
  write_values(values, dtype, memory_of(tensor));
  return tensor;
}

Region memory_of(const Tensor& stored) {
  ensure(stored->attributes.buffer.address != nullptr, "the tensor is stored");
  return stored->attributes.buffer.part(0, stored.bytes());
}

Tensors evaluate(const Tensors& outputs, const PassOptions& options) {
  Tensors results;
  std::vector<Region> memory;
  for (const Tensor& output : outputs) {
    memory.push_back(memory_of(results.emplace_back(allocate(output.dtype(), output.shape()))));
  }
  Function({}, outputs, options)(memory);
  return results;
}

void write_values(std::span<const double> values, DType dtype, Region to) {
  in_batches(values, dtype, to, [&](std::span<const double> part, Region memory, std::byte* host) {
    narrow(part, dtype, host);
    context().backend->upload(host, memory);
  });
}

void read_values(Region from, DType dtype, std::span<double> values) {
  in_batches(values, dtype, from, [&](std::span<double> part, Region memory, std::byte* host) {
    context().backend->download(memory, host);
    widen(host, dtype, part);
  });
}

std::vector<double> values_of(const Tensor& tensor) {
  const Tensor held = tensor->op == Op::input ? tensor : evaluate({tensor})[0];
  std::vector<double> values(tensor.size());
  read_values(memory_of(held), tensor.dtype(), values);
  return values;
}

}  // namespace samebits::detail

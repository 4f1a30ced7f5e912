#include "runtime/values.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/float_mode.h"
#include "graph/primitives.h"
#include "ops/ops.h"
#include "passes/passes.h"
#include "runtime/context.h"
#include "runtime/function.h"
#include "runtime/program_cache.h"

namespace samebits::detail {
namespace {

constexpr Index kBatch = 2048;

// Calls `move(part of the values, its memory, a host buffer as large)`, a buffer at a time.
template <class Values, class Move>
void in_batches(Values values, DType dtype, Region memory, Move move) {
  const DefaultFloatMode mode;
  const Index item = size_of(dtype);
  ensure(memory.bytes == std::ssize(values) * item, "the values fill the memory");
  if (memory.device != nullptr && std::ssize(values) > kBatch)  // Each crossing is a wait.
    return move(values, memory, allocate_host(memory.bytes).address);
  std::array<std::byte, kBatch * sizeof(double)> host;
  for (Index first = 0; first < std::ssize(values); first += kBatch) {
    const Index count = std::min(kBatch, std::ssize(values) - first);
    move(values.subspan(first, count), memory.part(first * item, count * item), host.data());
  }
}

// The number that every element of a constant has, bit for bit, if there is one.
std::optional<double> common_value(const Tensor& constant) {
  const DType dtype = constant.dtype();
  std::vector<double> held = constant->attributes.values;
  const auto differs = [&](double value) {
    return std::bit_cast<std::uint64_t>(value) != std::bit_cast<std::uint64_t>(held[0]);
  };
  for (Index first = 0; constant->in_memory() && first < constant.size(); first += kBatch - 1) {
    held.resize(std::min(kBatch, constant.size() - first));  // It overlaps the last by one.
    read_values(memory_of(constant).part(first * size_of(dtype), std::ssize(held) * size_of(dtype)),
                dtype, held);
    if (std::ranges::any_of(held, differs)) break;
  }
  if (held.empty() || std::ranges::any_of(held, differs)) return std::nullopt;
  if (is_integer(dtype) && std::abs(held[0]) >= 0x1p53) return std::nullopt;  // It was rounded.
  return held[0];
}

Tensors fold_on_back_end(const Tensors& graphs) {
  const auto is_computed = [](const Tensor& graph) { return graph->op != Op::constant; };
  Tensors computed;
  std::ranges::copy_if(graphs, std::back_inserter(computed), is_computed);
  computed = in_memory(computed);
  Tensors results = graphs;
  for (auto next = computed.begin(); Tensor & result : results) {
    if (is_computed(result)) result = *next++;
    if (const auto value = common_value(result))
      result = full(result.shape(), *value, result.dtype());
  }
  return results;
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
  ensure(stored->in_memory(), "the tensor is stored");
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

Tensors in_memory(Tensors tensors) {
  Tensors pending;
  std::vector<Region> memory;
  for (Tensor& tensor : tensors) {
    if (tensor->traced) fail("a variable, or a tensor that is being traced, has no values");
    if (parts_of(tensor)->in_memory()) continue;
    pending.push_back(parts_of(tensor));
    const Buffer buffer = context().backend->allocate(tensor.bytes());
    memory.push_back(buffer.part(0, tensor.bytes()));
    tensor = frozen(buffer, tensor.dtype(), tensor.shape(), guess_row_axis(tensor.shape()));
  }
  if (!pending.empty()) CachedFunction({}, pending, {.find_rows = true})(memory);
  return tensors;
}

Tensors in_own_memory(Tensors tensors) {
  tensors = in_memory(std::move(tensors));
  DeviceMemory* const own = context().backend->memory();
  for (Tensor& tensor : tensors) {
    const Attributes& held = parts_of(tensor)->attributes;
    if (held.buffer.device == own) continue;
    tensor = frozen(moved_to(own, held.buffer), tensor.dtype(), tensor.shape(), held.axis);
  }
  return tensors;
}

PassOptions user_passes(Rewrites rewrites) {
  return {.rewrites = rewrites,
          .fuse = rewrites != Rewrites::none,
          .find_rows = true,
          .evaluator = fold_on_back_end};
}

void write_values(std::span<const double> values, DType dtype, Region to) {
  in_batches(values, dtype, to, [&](std::span<const double> part, Region memory, std::byte* host) {
    narrow(part, dtype, host);
    copy_bytes({host, memory.bytes}, memory);
  });
}

void read_values(Region from, DType dtype, std::span<double> values) {
  in_batches(values, dtype, from, [&](std::span<double> part, Region memory, std::byte* host) {
    copy_bytes(memory, {host, memory.bytes});
    widen(host, dtype, part);
  });
}

std::vector<double> values_of(const Tensor& tensor) {
  const Tensor held = tensor->in_memory() ? tensor : evaluate({tensor})[0];
  std::vector<double> values(tensor.size());
  read_values(memory_of(held), tensor.dtype(), values);
  return values;
}

}  // namespace samebits::detail

#include "backends/gpu/plan/nest.h"

#include <utility>

namespace samebits::detail::gpu {
namespace {

// The axis along which one result takes its terms, or -1.
int term_axis(const Instruction& instruction, const Window& result) {
  const Kind kind = primitive(instruction.op).kind;
  if (kind == Kind::reduce || kind == Kind::matmul || kind == Kind::sequence)
    return instruction.rank - 1;
  for (int axis = 0; kind == Kind::scatter && axis < instruction.rank; ++axis) {
    if (result.stride[axis] == 0) return axis;
  }
  return -1;
}

// The other axes, the fastest first.
std::vector<int> result_axes(const Instruction& instruction, int terms) {
  std::vector<int> axes;
  for (int axis = instruction.rank - 1; axis >= 0; --axis) {
    if (axis != terms) axes.push_back(axis);
  }
  for (int batch = 0; batch < instruction.batch_rank; ++batch)
    axes.push_back(instruction.rank + batch);
  return axes;
}

}  // namespace

void Nest::swap_axes(int one, int other) {
  std::swap(job.extent[one], job.extent[other]);
  for (Window& window : windows) std::swap(window.stride[one], window.stride[other]);
}

Nest nest_of(const Instruction& instruction, const PerAxis& extent, std::vector<Window> windows) {
  const int terms = term_axis(instruction, windows[0]);
  const std::vector<int> axes = result_axes(instruction, terms);
  Job job{};
  job.op = instruction.op;
  job.dtype = instruction.dtype;
  job.upper = instruction.upper;
  job.extent.fill(1);
  job.results = 1;
  for (std::size_t i = 0; i < axes.size(); ++i) job.results *= job.extent[i] = extent[axes[i]];
  job.terms = terms < 0 ? 1 : extent[terms];
  job.leaf = instruction.leaf;
  job.limit = instruction.limit;
  job.pitch = instruction.pitch * size_of(instruction.dtype);
  job.number = instruction.number;
  for (Window& window : windows) {
    const PerAxis own = std::exchange(window.stride, {});
    for (std::size_t i = 0; i < axes.size(); ++i) window.stride[i] = own[axes[i]];
    window.term_stride = terms < 0 ? 0 : own[terms];
  }
  return {job, std::move(windows)};
}

}  // namespace samebits::detail::gpu

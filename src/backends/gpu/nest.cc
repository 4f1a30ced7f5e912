#include "backends/gpu/nest.h"

#include <algorithm>
#include <utility>

#include "graph/primitives.h"

namespace samebits::detail::gpu {
namespace {

// The axis along which one result takes its terms, or -1.
int term_axis(const Instruction& instruction, const Window& result) {
  const Kind kind = primitive(instruction.op).kind;
  if (kind == Kind::reduce || kind == Kind::matmul) return instruction.rank - 1;
  for (int axis = 0; kind == Kind::scatter && axis < instruction.rank; ++axis) {
    if (result.stride[axis] == 0) return axis;
  }
  return -1;
}

// The other axes, the fastest first.
std::vector<int> result_axes(const Instruction& instruction, const PerAxis& extent, int terms) {
  std::vector<int> axes;
  for (int axis = instruction.rank - 1; axis >= 0; --axis) {
    if (axis != terms) axes.push_back(axis);
  }
  for (int batch = 0; batch < instruction.batch_rank; ++batch)
    axes.push_back(instruction.rank + batch);
  // A patch spans two axes, so the second should be long enough to fill it.
  if (primitive(instruction.op).kind <= Kind::gather && axes.size() > 2) {
    const auto extent_of = [&](int axis) { return extent[axis]; };
    std::swap(axes[1], *std::ranges::max_element(axes.begin() + 1, axes.end(), {}, extent_of));
  }
  return axes;
}

}  // namespace

void Nest::swap_axes(int one, int other) {
  std::swap(job.extent[one], job.extent[other]);
  for (Window& window : windows) std::swap(window.stride[one], window.stride[other]);
}

Nest nest_of(const Instruction& instruction, const PerAxis& extent, std::vector<Window> windows) {
  const int terms = term_axis(instruction, windows[0]);
  const std::vector<int> axes = result_axes(instruction, extent, terms);
  Job job{};
  job.op = instruction.op;
  job.extent.fill(1);
  job.results = 1;
  for (std::size_t i = 0; i < axes.size(); ++i) job.results *= job.extent[i] = extent[axes[i]];
  job.terms = terms < 0 ? 1 : extent[terms];
  job.leaf = instruction.leaf;
  job.limit = instruction.limit;
  job.pitch = instruction.pitch;
  job.number = instruction.number;
  for (Window& window : windows) {
    const PerAxis own = std::exchange(window.stride, {});
    for (std::size_t i = 0; i < axes.size(); ++i) window.stride[i] = own[axes[i]];
    window.term_stride = terms < 0 ? 0 : own[terms];
  }
  return {job, std::move(windows)};
}

std::vector<MapStep> map_steps(std::span<const Step> steps, int operand_count) {
  std::vector<MapStep> result;
  std::array<int, kMostSteps> writers{};  // Of each temporary, so far.
  for (const Step& step : steps) {
    const auto number = static_cast<int>(result.size());
    MapStep own{step.op, primitive(step.op).arity, -1, step.sources};
    for (int& source : std::span(own.sources).first(own.arity)) {
      if (source < operand_count) continue;
      const int temporary = source - operand_count;
      const bool is_fresh = writers[temporary] == number - 1;
      if (!is_fresh) result[writers[temporary]].temporary = temporary;
      source = is_fresh ? MapStep::kPrevious : MapStep::kFirstTemporary - temporary;
    }
    if (step.result >= operand_count) writers[step.result - operand_count] = number;
    result.push_back(own);
  }
  return result;
}

}  // namespace samebits::detail::gpu

// Element-wise instructions, an element at a time.
#pragma once

#include <span>

#include "backends/reference/parts.h"

namespace samebits::detail {

/// Fills in `map` and `merge`, given `kEvaluate(op, a, b, c)` for one element.
template <class T, T (*kEvaluate)(Op, T, T, T)>
void set_map_kernels(TypedKernels& kernels) {
  kernels[Kind::map].run = [](const Call& call) {
    const Instruction& instruction = *call.instruction;
    T* const values = reinterpret_cast<T*>(call.workspace);
    PerAxis position{};
    do {
      for (int i = 1; i < instruction.operand_count; ++i) values[i] = element<T>(call, i, position);
      for (const auto& [op, result, from] : std::span(call.steps, instruction.step_count)) {
        values[result] = kEvaluate(op, values[from[0]], values[from[1]], values[from[2]]);
      }
      element<T>(call, 0, position) = values[0];
    } while (advance(position, call.extent, instruction.rank));
  };
  kernels[Kind::map].prepare = [](Call& call, Kernel& /*kernel*/) -> Workspace {
    return {(call.instruction->operand_count + call.instruction->temporaries) * Index{sizeof(T)}};
  };
  kernels.merge = [](Op op, std::byte* left, const std::byte* right, Index count) {
    T* const into = reinterpret_cast<T*>(left);
    const T* const from = reinterpret_cast<const T*>(right);
    for (Index i = 0; i < count; ++i) into[i] = kEvaluate(op, into[i], from[i], 0);
  };
}

}  // namespace samebits::detail

#pragma once

#include <span>

#include "backends/host/kernels.h"

namespace samebits::detail {

/// Roughly what one element of a map costs, in additions.
inline Index step_cost(const Program& program, const Instruction& instruction) {
  constexpr Index kFunctionCost = 8;  // Of one such as exp.
  Index cost = 0;
  for (const Step& step : std::span(program.steps + instruction.first_step, instruction.step_count))
    cost += is_quick(step.op) ? 1 : kFunctionCost;
  return cost;
}

}  // namespace samebits::detail

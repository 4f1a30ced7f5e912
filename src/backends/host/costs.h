#pragma once

#include <span>

#include "backends/host/kernels.h"

namespace samebits::detail {

/// Roughly what one element of a map costs, in additions.
inline Index step_cost(const Program& program, const Instruction& instruction) {
  Index cost = 0;
  for (const Step& step : std::span(program.steps + instruction.first_step, instruction.step_count))
    cost += cost_of(step.op);
  return cost;
}

}  // namespace samebits::detail

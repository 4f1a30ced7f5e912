// A run of scalar steps on floats as machine code, which takes the place of one step.
#pragma once

#include <span>

#include "backends/host/kernels.h"
#include "backends/host/x86/assembler.h"

namespace samebits::detail {

/// Where a number lies. Registers count as the tile.
struct NumberPlace {
  Space space = Space::tile;
  int argument = 0;
  Index offset = 0;

  auto operator<=>(const NumberPlace&) const = default;
};

struct PendingStep {
  ScalarKernel kernel;
  Op op;
  DType dtype;
  std::array<NumberPlace, 4> places;
  bool leaves_run = true;  ///< Whether its result is read after the run that it belongs to.
};

bool can_generate(const PendingStep& step);

/// Returns the offset of a `ScalarKernel`. Its step has one place for each of the first four
/// spaces: the start of that space, or for arguments the array of their regions.
Index generate_steps(std::span<const PendingStep> steps, x86::Assembler& assembler);

}  // namespace samebits::detail

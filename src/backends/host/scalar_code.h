// A register machine for instructions on a few numbers, such as the step of a small ODE. A kernel
// takes tens of nanoseconds to start, and a step here about one. Moves between shapes cost nothing.
#pragma once

#include <vector>

#include "backends/host/kernels.h"
#include "backends/host/x86/assembler.h"

namespace samebits::detail {

/// Whether an instruction of a stage that runs once is quicker as scalar code.
bool suits_scalar_code(const Program& program, int instruction, const KernelSet& kernels);

class ScalarCode {
 public:
  /// For the instructions from `first` up to `end`, all of which suit it. With an assembler,
  /// which must finish before `locate`, the steps on floats become machine code.
  ScalarCode(const Program& program, int first, int end, const KernelSet& kernels,
             x86::Assembler* assembler);

  /// Call it before the first run, and whenever the arena moves.
  void locate(Region arena);
  void run(std::span<const Region> arguments);

 private:
  struct Reference {
    std::byte** place;
    int argument;
    Index offset;
  };

  const x86::Assembler* assembler_;
  const Region* arguments_ = nullptr;
  std::vector<ScalarStep> steps_;
  std::vector<std::pair<ScalarStep*, Index>> generated_;  // With the offsets of their code.
  std::vector<std::uint64_t> registers_;
  std::vector<Reference> in_arena_, in_arguments_;
};

}  // namespace samebits::detail

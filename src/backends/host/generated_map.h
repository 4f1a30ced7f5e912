// A fused map on floats as machine code, which keeps its values in registers. A function such as
// exp is left to its kernel, so the code is cut there, and a chunk at a time goes through the
// parts.
#pragma once

#include <vector>

#include "backends/host/kernels.h"
#include "backends/host/x86/line_loop.h"

namespace samebits::detail {

class GeneratedMap {
 public:
  static bool suits(const Call& call);

  GeneratedMap(const Call& call, const TypedKernels& kernels, x86::Assembler& assembler);

  /// Gives the call this map, which must outlive it. It may run once the assembler has finished.
  Workspace prepare(Call& call, Kernel& kernel) const;

 private:
  class Writer;

  // Arrays are numbered: the operands, and then the chunks in the workspace.
  struct Part {
    Index code = -1;  // Its offset. Without code, it applies `op` to whole chunks.
    Op op = Op::copy;
    std::array<int, 3> arrays{};  // The result, and the two operands.
  };

  // An operand whose elements are not adjacent, and the chunk that stands for it.
  struct Staged {
    int operand, chunk;
  };

  void run(const Call& call) const;
  void run_chunk(const Call& call, std::byte* const* starts, Index lines, Index length) const;

  const TypedKernels& kernels_;
  const x86::Assembler& assembler_;
  int inner_, outer_;
  Index item_;
  Index most_lines_ = 0, pitch_ = 0;  // Of a chunk.
  int array_count_;
  std::vector<Part> parts_;
  std::vector<Staged> staged_reads_, staged_results_;
};

}  // namespace samebits::detail

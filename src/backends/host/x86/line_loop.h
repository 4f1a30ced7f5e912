// A generated function that takes a block along some lines of memory.
#pragma once

#include "backends/host/x86/block.h"

namespace samebits::detail::x86 {

/// `starts` has the first address of each array. There is at least one line.
using LineFunction = void (*)(std::byte* const* starts, Index lines, Index line_bytes);

class LineLoop {
 public:
  LineLoop(Assembler& assembler, DType dtype)
      : assembler_(assembler), dtype_(dtype), block_(assembler) {}

  /// The place of the array at `starts[number]`, with so many elements from one line to the next.
  /// Along a line, its elements are adjacent, or else all one.
  Place array(int number, Index line_stride, bool adjacent);

  Block& block() { return block_; }

  /// Returns the function's offset. No line has more bytes than `longest`.
  Index emit(Index longest);

 private:
  struct Array {
    int number;
    Index line_bytes;
  };

  void emit_line(Index longest, int widest);

  Assembler& assembler_;
  DType dtype_;
  Block block_;
  std::vector<Array> arrays_;
};

}  // namespace samebits::detail::x86

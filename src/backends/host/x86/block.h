// A run of arithmetic without a branch, and its translation to AVX2. Each primitive becomes the
// very operations that backends/elementwise-inl.h gives it, so the bits are those of the kernels.
#pragma once

#include <array>
#include <vector>

#include "backends/host/x86/assembler.h"
#include "graph/primitives.h"

namespace samebits::detail::x86 {

/// Whether a block can have this element-wise primitive, on floats.
constexpr bool has_code(Op op) {
  return op <= Op::sqrt || (op >= Op::add && op <= Op::maximum) ||
         (op >= Op::less && op <= Op::where);
}

/// Where numbers lie. If `pointer` is not negative, the base is what lies that far from `at.base`.
/// Without `at.plus_rcx`, one number stands for all the lanes.
struct Place {
  Memory at;
  Index pointer = -1;
};

/// A width for blocks on single numbers, which may differ in dtype.
inline constexpr int kOneNumber = 0;

class Block {
 public:
  explicit Block(Assembler& assembler) : assembler_(&assembler) {}

  // Values are numbered. One that is read is fetched whenever it is needed, so its place must not
  // be written while it is in use.
  int read(DType dtype, Place from);
  int apply(Op op, DType dtype, std::array<int, 3> sources);
  void write(int value, Place to);

  /// How many vectors can go through it side by side, within the registers.
  [[nodiscard]] int room_for_copies() const;

  /// The most bytes of stack that `emit` needs.
  [[nodiscard]] Index spill_bytes(int width) const;

  /// Writes it out for `width` bytes of each place, or for several whole vectors. It spoils rax,
  /// the vector registers and the top of the stack.
  void emit(int width) const;

  // clang-format off
  enum class Code : std::uint8_t {
    read, write, copy, sqrt, add, subtract, multiply, divide, both, either_not_both, second_only,
    equal, less, at_most, unordered, fma, blend
  };
  // clang-format on

  struct Operation {
    Code code;
    DType dtype;
    std::array<int, 3> sources;  ///< Negative where it has none.
    Place place;
  };

 private:
  int add(Code code, DType dtype, int a, int b = -1, int c = -1);
  int constant(DType dtype, double number);
  int select(DType dtype, int condition, int yes, int no);
  [[nodiscard]] int most_live() const;

  Assembler* assembler_;
  std::vector<Operation> operations_;
};

}  // namespace samebits::detail::x86

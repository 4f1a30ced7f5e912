// The few x86-64 instructions that generated code needs, encoded as volume 2 of Intel's manual
// says.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/dtype.h"

namespace samebits::detail::x86 {

/// By their numbers. `rip` stands for the start of the code.
// clang-format off
enum class Register : std::uint8_t {
  rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15, rip
};
// clang-format on

inline constexpr int kVectorRegisters = 16;
inline constexpr int kVectorBytes = 32;

constexpr bool fits_displacement(Index bytes) { return bytes == static_cast<std::int32_t>(bytes); }

struct Memory {
  Register base;
  Index offset = 0;
  bool plus_rcx = false;
};

/// An instruction on vector registers, with a VEX prefix.
struct VectorCode {
  std::uint8_t opcode;
  std::uint8_t prefix = 0;  ///< None, 66, F3 or F2.
  std::uint8_t map = 1;     ///< 0F, 0F38 or 0F3A.
  bool w = false;
};

enum class Condition : std::uint8_t { not_zero = 5, not_above = 6, above = 7 };

/// Whether the system lets a process run code that it wrote.
bool may_run_code();

/// Collects the functions of one program, and then makes them runnable.
class Assembler {
 public:
  [[nodiscard]] Index here() const { return std::ssize(bytes_); }

  /// Where the bits of a number lie.
  Memory constant(std::uint64_t bits);

  /// Returns the new function's offset.
  Index begin_function();

  void push(Register from);
  void pop(Register to);
  void load(Register to, Memory from);
  void store(Memory to, Register from);
  void load_address(Register to, Memory of);
  void clear(Register to);
  void add(Register to, Index number);
  void add(Memory to, Index number);
  void compare(Register left, Register right);
  void jump(Memory through);
  void jump_back(Condition condition, Index to);
  /// It leads to wherever `land` is called with its result.
  Index jump_ahead(Condition condition);
  void land(Index jump);
  void clear_upper_halves();
  void leave();

  /// With `whole`, on 32 bytes. An instruction that has no `second` takes 0.
  void vector(VectorCode code, bool whole, int first, int second, int third);
  void vector(VectorCode code, bool whole, int first, Memory memory);
  void byte(int value) { bytes_.push_back(static_cast<std::uint8_t>(value)); }

  /// Nothing more may be written. The code lives as long as the assembler.
  void finish();

  template <class Function>
  [[nodiscard]] Function function_at(Index offset) const {
    return reinterpret_cast<Function>(static_cast<std::byte*>(pages_.get()) + offset);
  }

 private:
  void integer(int opcode, int first, Register second);
  void integer(int opcode, int first, Memory memory);
  void vex(VectorCode code, bool whole, int first, int second, int third);
  void operands(int first, Memory memory);
  void four_bytes(Index number);

  std::vector<std::uint8_t> bytes_;
  std::vector<std::uint64_t> constants_;
  std::shared_ptr<void> pages_;
};

}  // namespace samebits::detail::x86

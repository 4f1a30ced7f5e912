// By the System V convention, rdi, rsi and rdx bring the arguments. rcx counts the bytes along a
// line. The first arrays have a register each, and the others a pointer on the stack, above rbp.
#include "backends/host/x86/line_loop.h"

#include <algorithm>
#include <ranges>

namespace samebits::detail::x86 {
namespace {

constexpr std::array kForArrays = {Register::r8,  Register::r9,  Register::r10,
                                   Register::r11, Register::rbx, Register::r12,
                                   Register::r13, Register::r14, Register::r15};
constexpr Index kInRegisters = kForArrays.size();
constexpr Index kNotSaved = 4;  // The first ones, which a function may spoil.
constexpr Index kPointerBytes = 8;

Memory pointer_on_stack(Index array) {
  return {Register::rbp, (array - kInRegisters) * kPointerBytes};
}

}  // namespace

Place LineLoop::array(int number, Index line_stride, bool adjacent) {
  const Index own = std::ranges::find(arrays_, number, &Array::number) - arrays_.begin();
  if (own == std::ssize(arrays_)) arrays_.push_back({number, line_stride * size_of(dtype_)});
  if (own < kInRegisters) return {{kForArrays[own], 0, adjacent}};
  return {{Register::rbp, 0, adjacent}, pointer_on_stack(own).offset};
}

Index LineLoop::emit(Index longest) {
  const Index count = std::ssize(arrays_);
  const int widest = block_.room_for_copies() * kVectorBytes;
  const Index spills = block_.spill_bytes(widest);
  const Index frame = spills + (std::max<Index>(0, count - kInRegisters) * kPointerBytes);
  std::vector<Register> saved;
  for (Index i = kNotSaved; i < std::min(count, kInRegisters); ++i) saved.push_back(kForArrays[i]);
  if (count > kInRegisters) saved.push_back(Register::rbp);

  const Index start = assembler_.begin_function();
  for (const Register each : saved) assembler_.push(each);
  assembler_.add(Register::rsp, -frame);
  if (count > kInRegisters) assembler_.load_address(Register::rbp, {Register::rsp, spills});
  for (Index i = 0; i < count; ++i) {
    assembler_.load(i < kInRegisters ? kForArrays[i] : Register::rax,
                    {Register::rdi, arrays_[i].number * kPointerBytes});
    if (i >= kInRegisters) assembler_.store(pointer_on_stack(i), Register::rax);
  }
  const Index line = assembler_.here();
  emit_line(longest, widest);
  for (Index i = 0; i < count; ++i) {
    const Index step = arrays_[i].line_bytes;
    if (step != 0 && i < kInRegisters) assembler_.add(kForArrays[i], step);
    if (step != 0 && i >= kInRegisters) assembler_.add(pointer_on_stack(i), step);
  }
  assembler_.add(Register::rsi, -1);
  assembler_.jump_back(Condition::not_zero, line);
  assembler_.add(Register::rsp, frame);
  for (const Register each : std::views::reverse(saved)) assembler_.pop(each);
  assembler_.clear_upper_halves();
  assembler_.leave();
  return start;
}

// Several vectors at a time, then single ones, and then halves down to one element. So nothing
// beyond the line is touched.
void LineLoop::emit_line(Index longest, int widest) {
  assembler_.clear(Register::rcx);
  for (int width = widest; width >= size_of(dtype_); width = std::min(kVectorBytes, width / 2)) {
    if (width > longest) continue;
    const auto compare_end = [&] {
      assembler_.load_address(Register::rax, {Register::rcx, width});
      assembler_.compare(Register::rax, Register::rdx);
    };
    compare_end();
    const Index skip = assembler_.jump_ahead(Condition::above);
    const Index top = assembler_.here();
    block_.emit(width);
    assembler_.add(Register::rcx, width);
    if (width >= kVectorBytes) {
      compare_end();
      assembler_.jump_back(Condition::not_above, top);
    }
    assembler_.land(skip);
  }
}

}  // namespace samebits::detail::x86

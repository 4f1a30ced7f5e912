// When the registers run out, the value whose next use is farthest gives up its own (Belady 1966).
#include "backends/host/x86/registers.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace samebits::detail::x86 {
namespace {

using Code = Block::Code;
using Operation = Block::Operation;

constexpr int kNever = std::numeric_limits<int>::max();

// Those of `ps` and `pd` differ only in their prefix.
std::uint8_t opcode_of(Code code) {
  switch (code) {
    case Code::copy:
      return 0x28;
    case Code::sqrt:
      return 0x51;
    case Code::both:
      return 0x54;
    case Code::second_only:
      return 0x55;
    case Code::either_not_both:
      return 0x57;
    case Code::add:
      return 0x58;
    case Code::multiply:
      return 0x59;
    case Code::subtract:
      return 0x5C;
    case Code::divide:
      return 0x5E;
    default:
      return 0xC2;  // A comparison.
  }
}

class RegisterAllocator {
 public:
  RegisterAllocator(Assembler& assembler, std::span<const Operation> operations, int width)
      : assembler_(assembler),
        operations_(operations),
        width_(width),
        values_(operations.size()),
        later_uses_(operations.size()) {
    holders_.fill(-1);
    for (int i = static_cast<int>(operations.size()) - 1; i >= 0; --i) {
      const std::array<int, 3>& sources = operations[i].sources;
      for (int k = 0; k < 3 && sources[k] >= 0; ++k)
        later_uses_[i][k] = values_[sources[k]].next_use;
      for (int k = 0; k < 3 && sources[k] >= 0; ++k) values_[sources[k]].next_use = i;
    }
  }

  void run() {
    for (int i = 0; i < std::ssize(operations_); ++i) {
      if (operations_[i].code != Code::read) emit(i);
    }
  }

 private:
  struct State {
    int next_use = kNever;
    int held_in = -1;
    int slot = -1;
  };

  void emit(int index) {
    const Operation& operation = operations_[index];
    const std::array<int, 3>& sources = operation.sources;
    std::array<int, 3> from{};
    for (int k = 0; k < 3 && sources[k] >= 0; ++k) from[k] = fetch(sources[k]);
    if (operation.code == Code::write)
      move(true, from[0], locate(operation.place), operation.dtype);
    // The addend of an FMA is also its result. Any other operand may be, unless that is copied.
    int to = -1;
    if (operation.code == Code::fma)
      to = later_uses_[index][2] == kNever ? from[2] : free_register();
    for (int k = 0; k < 3 && sources[k] >= 0; ++k) {
      values_[sources[k]].next_use = later_uses_[index][k];
      drop_if_dead(sources[k]);
    }
    if (operation.code == Code::write) return;
    if (to < 0) to = free_register();
    compute(operation, to, from);
    hold(index, to);
    drop_if_dead(index);
  }

  void compute(const Operation& operation, int to, std::array<int, 3> from) {
    const Code code = operation.code;
    const bool is_double = operation.dtype == DType::f64;
    const bool whole = width_ == kVectorBytes;
    const VectorCode plain{opcode_of(code), static_cast<std::uint8_t>(is_double ? 1 : 0)};
    if (code == Code::fma) {
      if (to != from[2]) assembler_.vector({opcode_of(Code::copy)}, whole, to, 0, from[2]);
      assembler_.vector({0xB8, 1, 2, is_double}, whole, to, from[0], from[1]);
    } else if (code == Code::blend) {
      const auto opcode = static_cast<std::uint8_t>(is_double ? 0x4B : 0x4A);
      assembler_.vector({opcode, 1, 3}, whole, to, from[0], from[1]);
      assembler_.byte(from[2] * 16);
    } else if (code <= Code::sqrt) {
      assembler_.vector(plain, whole, to, 0, from[0]);
    } else {
      assembler_.vector(plain, whole, to, from[0], from[1]);
      // The comparisons are listed in the order of their predicates.
      if (code >= Code::equal)
        assembler_.byte(static_cast<int>(code) - static_cast<int>(Code::equal));
    }
  }

  Memory locate(const Place& place) {
    if (place.pointer < 0) return place.at;
    const std::pair source(place.at.base, place.pointer);
    if (std::exchange(in_rax_, source) != source)
      assembler_.load(Register::rax, {place.at.base, place.pointer});
    return {Register::rax, place.at.offset, place.at.plus_rcx};
  }

  // Lanes beyond a narrow load are zeros.
  void move(bool stores, int vector, Memory memory, DType dtype) {
    const Index bytes = width_ == kOneNumber ? size_of(dtype) : width_;
    const auto prefix = static_cast<std::uint8_t>(bytes > 8 ? 0 : (bytes == 4 ? 2 : 3));
    assembler_.vector({static_cast<std::uint8_t>(stores ? 0x11 : 0x10), prefix},
                      bytes == kVectorBytes, vector, memory);
  }

  [[nodiscard]] Memory slot_of(int value) const {
    return {Register::rsp, values_[value].slot * std::max<Index>(width_, sizeof(double))};
  }

  int fetch(int value) {
    if (values_[value].held_in >= 0) return values_[value].held_in;
    const Operation& operation = operations_[value];
    const int to = free_register();
    if (operation.code != Code::read) {
      move(false, to, slot_of(value), operation.dtype);
    } else if (operation.place.at.plus_rcx || width_ == kOneNumber) {
      move(false, to, locate(operation.place), operation.dtype);
    } else {
      const auto broadcast = static_cast<std::uint8_t>(operation.dtype == DType::f64 ? 0x19 : 0x18);
      assembler_.vector({broadcast, 1, 2}, true, to, locate(operation.place));
    }
    hold(value, to);
    return to;
  }

  void hold(int value, int vector) {
    holders_[vector] = value;
    values_[value].held_in = vector;
  }

  int free_register() {
    const auto wait = [&](int value) { return value < 0 ? kNever : values_[value].next_use; };
    const auto vector =
        static_cast<int>(std::ranges::max_element(holders_, {}, wait) - holders_.begin());
    const int value = std::exchange(holders_[vector], -1);
    if (value < 0) return vector;
    State& state = values_[value];
    state.held_in = -1;
    if (operations_[value].code == Code::read || state.slot >= 0) return vector;
    if (free_slots_.empty()) free_slots_.push_back(slots_++);
    state.slot = free_slots_.back();
    free_slots_.pop_back();
    move(true, vector, slot_of(value), operations_[value].dtype);
    return vector;
  }

  void drop_if_dead(int value) {
    State& state = values_[value];
    if (state.next_use != kNever) return;
    if (state.held_in >= 0) holders_[std::exchange(state.held_in, -1)] = -1;
    if (state.slot >= 0) free_slots_.push_back(std::exchange(state.slot, -1));
  }

  Assembler& assembler_;
  std::span<const Operation> operations_;
  int width_;
  std::vector<State> values_;
  std::vector<std::array<int, 3>> later_uses_;  // For each operation, those of its sources.
  std::array<int, kVectorRegisters> holders_{};
  std::vector<int> free_slots_;
  int slots_ = 0;
  std::pair<Register, Index> in_rax_{Register::rax, -1};
};

}  // namespace

void emit_operations(Assembler& assembler, std::span<const Operation> operations, int width) {
  RegisterAllocator(assembler, operations, width).run();
}

}  // namespace samebits::detail::x86

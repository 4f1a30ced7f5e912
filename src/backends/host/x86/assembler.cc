#include "backends/host/x86/assembler.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "core/error.h"

namespace samebits::detail::x86 {
namespace {

// They lie before the first function.
constexpr Index kMostConstants = 8;
constexpr Index kConstantBytes = sizeof(std::uint64_t);

int number_of(Register name) { return name == Register::rip ? 0 : static_cast<int>(name); }

// The pages are never writable and runnable at once. Null if the system refuses.
std::shared_ptr<void> runnable_copy(std::span<const std::uint8_t> code) {
  const std::size_t bytes = code.size();
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  std::shared_ptr<void> pages(start, [bytes](void* address) { munmap(address, bytes); });
  std::memcpy(start, code.data(), bytes);
  if (mprotect(start, bytes, PROT_READ | PROT_EXEC) != 0) return nullptr;
  return pages;
}

}  // namespace

bool may_run_code() {
  static const bool allowed = runnable_copy(std::vector<std::uint8_t>(1)) != nullptr;
  return allowed;
}

Memory Assembler::constant(std::uint64_t bits) {
  const Index place = std::ranges::find(constants_, bits) - constants_.begin();
  if (place == std::ssize(constants_)) constants_.push_back(bits);
  ensure(place < kMostConstants, "generated code has room for its constants");
  return {Register::rip, place * kConstantBytes};
}

Index Assembler::begin_function() {
  constexpr Index kAlignment = 32;
  constexpr std::uint8_t kTrap = 0xCC;
  bytes_.resize(round_up(std::max(here(), kMostConstants * kConstantBytes), kAlignment), kTrap);
  const Index start = here();
  for (const int part : {0xF3, 0x0F, 0x1E, 0xFA}) byte(part);  // endbr64
  return start;
}

void Assembler::push(Register from) { integer(0xFF, 6, from); }
void Assembler::pop(Register to) { integer(0x8F, 0, to); }
void Assembler::load(Register to, Memory from) { integer(0x8B, number_of(to), from); }
void Assembler::store(Memory to, Register from) { integer(0x89, number_of(from), to); }
void Assembler::load_address(Register to, Memory of) { integer(0x8D, number_of(to), of); }
void Assembler::clear(Register to) { integer(0x33, number_of(to), to); }
void Assembler::compare(Register left, Register right) { integer(0x3B, number_of(left), right); }
void Assembler::jump(Memory through) { integer(0xFF, 4, through); }
void Assembler::leave() { byte(0xC3); }

void Assembler::add(Register to, Index number) {
  integer(0x81, 0, to);
  four_bytes(number);
}

void Assembler::add(Memory to, Index number) {
  integer(0x81, 0, to);
  four_bytes(number);
}

void Assembler::jump_back(Condition condition, Index to) {
  byte(0x0F);
  byte(0x80 + static_cast<int>(condition));
  four_bytes(to - (here() + 4));
}

Index Assembler::jump_ahead(Condition condition) {
  jump_back(condition, 0);
  return here();
}

void Assembler::land(Index jump) {
  const auto distance = static_cast<std::int32_t>(here() - jump);
  std::memcpy(&bytes_[jump - 4], &distance, sizeof distance);
}

void Assembler::clear_upper_halves() { vex({0x77}, false, 0, 0, 0); }

void Assembler::vector(VectorCode code, bool whole, int first, int second, int third) {
  vex(code, whole, first, second, third);
  byte(0xC0 + (first % 8 * 8) + (third % 8));
}

void Assembler::vector(VectorCode code, bool whole, int first, Memory memory) {
  vex(code, whole, first, 0, number_of(memory.base));
  operands(first, memory);
}

void Assembler::finish() {
  if (bytes_.empty()) return;
  std::ranges::copy(std::as_bytes(std::span(constants_)),
                    std::as_writable_bytes(std::span(bytes_)).begin());
  pages_ = runnable_copy(bytes_);
  if (pages_ == nullptr) throw OutOfMemory("out of memory: there is no room for a program's code");
  bytes_ = std::vector<std::uint8_t>();
}

void Assembler::integer(int opcode, int first, Register second) {
  byte(0x48 + (first / 8 * 4) + (number_of(second) / 8));
  byte(opcode);
  byte(0xC0 + (first % 8 * 8) + (number_of(second) % 8));
}

void Assembler::integer(int opcode, int first, Memory memory) {
  byte(0x48 + (first / 8 * 4) + (number_of(memory.base) / 8));
  byte(opcode);
  operands(first, memory);
}

// The prefix holds the registers' high bits, and all of the second's, inverted.
void Assembler::vex(VectorCode code, bool whole, int first, int second, int third) {
  const int low_first = first < 8 ? 0x80 : 0;
  const int last = ((15 - second) * 8) + (whole ? 4 : 0) + code.prefix;
  if (code.map == 1 && !code.w && third < 8) {
    byte(0xC5);
    byte(low_first + last);
  } else {
    byte(0xC4);
    byte(low_first + 0x40 + (third < 8 ? 0x20 : 0) + code.map);
    byte((code.w ? 0x80 : 0) + last);
  }
  byte(code.opcode);
}

void Assembler::operands(int first, Memory memory) {
  if (memory.base == Register::rip) {
    byte((first % 8 * 8) + 5);
    return four_bytes(memory.offset - (here() + 4));
  }
  constexpr int kSecondByte = 4;  // As a base it calls for one, and as an index it means none.
  const int base = number_of(memory.base) % 8;
  const bool is_short = memory.offset == static_cast<std::int8_t>(memory.offset);
  const bool has_second = memory.plus_rcx || base == kSecondByte;
  byte((is_short ? 0x40 : 0x80) + (first % 8 * 8) + (has_second ? kSecondByte : base));
  if (has_second) byte(((memory.plus_rcx ? number_of(Register::rcx) : kSecondByte) * 8) + base);
  is_short ? byte(static_cast<int>(memory.offset)) : four_bytes(memory.offset);
}

void Assembler::four_bytes(Index number) {
  ensure(fits_displacement(number), "a displacement fits in four bytes");
  for (unsigned shift = 0; shift < 32; shift += 8)
    byte(static_cast<std::uint8_t>(static_cast<std::uint64_t>(number) >> shift));
}

}  // namespace samebits::detail::x86

#include "backends/host/x86/block.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "backends/host/x86/registers.h"

namespace samebits::detail::x86 {

int Block::read(DType dtype, Place from) {
  operations_.push_back({Code::read, dtype, {-1, -1, -1}, from});
  return static_cast<int>(operations_.size()) - 1;
}

void Block::write(int value, Place to) {
  operations_.push_back({Code::write, operations_[value].dtype, {value, -1, -1}, to});
}

int Block::add(Code code, DType dtype, int a, int b, int c) {
  operations_.push_back({code, dtype, {a, b, c}, {}});
  return static_cast<int>(operations_.size()) - 1;
}

int Block::constant(DType dtype, double number) {
  const std::uint64_t bits = dtype == DType::f64
                                 ? std::bit_cast<std::uint64_t>(number)
                                 : std::bit_cast<std::uint32_t>(static_cast<float>(number));
  return read(dtype, {assembler_->constant(bits)});
}

int Block::select(DType dtype, int condition, int yes, int no) {
  return add(Code::blend, dtype, no, yes, condition);
}

int Block::apply(Op op, DType dtype, std::array<int, 3> sources) {
  const auto [a, b, c] = sources;
  switch (op) {
    case Op::canonical: {
      const int is_nan = add(Code::unordered, dtype, a, a);
      return select(dtype, is_nan, constant(dtype, std::numeric_limits<double>::quiet_NaN()), a);
    }
    case Op::negate:
      return add(Code::either_not_both, dtype, a, constant(dtype, -0.0));
    case Op::abs:
      return add(Code::second_only, dtype, constant(dtype, -0.0), a);
    case Op::sqrt:
      return add(Code::sqrt, dtype, a);
    case Op::add:
      return add(Code::add, dtype, a, b);
    case Op::subtract:
      return add(Code::subtract, dtype, a, b);
    case Op::multiply:
      return add(Code::multiply, dtype, a, b);
    case Op::divide:
      return add(Code::divide, dtype, a, b);
    case Op::maximum: {
      const int larger = select(dtype, add(Code::at_most, dtype, a, b), b, a);
      const int same = add(Code::equal, dtype, a, b);
      const int number = select(dtype, same, add(Code::both, dtype, a, b), larger);
      return select(dtype, add(Code::unordered, dtype, b, b), b, number);
    }
    case Op::less:
    case Op::equal: {
      const int holds = add(op == Op::less ? Code::less : Code::equal, dtype, a, b);
      return add(Code::both, dtype, holds, constant(dtype, 1));
    }
    case Op::fma:
      return add(Code::fma, dtype, a, b, c);
    case Op::where:
      return select(dtype, add(Code::equal, dtype, a, constant(dtype, 0)), c, b);
    default:
      return add(Code::copy, dtype, a);
  }
}

// Of those that are computed. What is read can be read again.
int Block::most_live() const {
  std::vector<bool> is_live(operations_.size());
  int live = 0;
  int most = 0;
  for (std::size_t i = operations_.size(); i-- > 0;) {
    if (is_live[i]) --live;
    for (const int source : operations_[i].sources) {
      if (source < 0 || operations_[source].code == Code::read || is_live[source]) continue;
      is_live[source] = true;
      most = std::max(most, ++live);
    }
  }
  return most;
}

int Block::room_for_copies() const {
  constexpr int kMostCopies = 4;
  constexpr int kKeptForReads = 2;
  const int room = (kVectorRegisters - kKeptForReads) / (most_live() + 1);
  return static_cast<int>(std::bit_floor(unsigned(std::clamp(room, 1, kMostCopies))));
}

Index Block::spill_bytes(int width) const {
  return Index{most_live() + 1} * std::max<Index>(width, sizeof(double));
}

void Block::emit(int width) const {
  if (width <= kVectorBytes) return emit_operations(*assembler_, operations_, width);
  // The copies take turns, so that each one's latency hides behind the others.
  const int copies = width / kVectorBytes;
  std::vector<Operation> all;
  std::vector<int> firsts;
  const auto is_shared = [&](int value) {
    return operations_[value].code == Code::read && !operations_[value].place.at.plus_rcx;
  };
  for (int value = 0; value < std::ssize(operations_); ++value) {
    firsts.push_back(static_cast<int>(all.size()));
    for (int copy = 0; copy < (is_shared(value) ? 1 : copies); ++copy) {
      Operation& own = all.emplace_back(operations_[value]);
      own.place.at.offset += Index{copy} * kVectorBytes;
      for (int& source : own.sources) {
        if (source >= 0) source = firsts[source] + (is_shared(source) ? 0 : copy);
      }
    }
  }
  emit_operations(*assembler_, all, kVectorBytes);
}

}  // namespace samebits::detail::x86

// What each element-wise primitive computes on integers, for every back end. All of it is defined:
// results wrap, and the corners are XLA's.
#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "core/order.h"
#include "graph/primitives.h"
#include "math/device.h"

namespace samebits::detail {

/// Kernels take a bool for a byte, on which each primitive that takes bools gives 0 or 1 again.
template <class T>
using ByteIfBool = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

/// The unsigned integer of the same size.
template <class T>
using BitsOf = std::conditional_t<sizeof(T) <= 2,
                                  std::conditional_t<sizeof(T) == 1, std::uint8_t, std::uint16_t>,
                                  std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;

/// Whether signed and unsigned operands with the same bits can give results with different ones.
constexpr bool depends_on_sign(Op op) {
  return op == Op::abs || op == Op::divide || op == Op::remainder || op == Op::maximum ||
         op == Op::less || op == Op::shift_right || op == Op::max || op == Op::cummax ||
         op == Op::scatter_max || op == Op::scatter_min;
}

/// The type whose kernel serves `T`, so that dtypes share one wherever their bits agree.
template <Op kOp, class T>
using KernelType = std::conditional_t<std::is_floating_point_v<T> || depends_on_sign(kOp),
                                      ByteIfBool<T>, BitsOf<T>>;

template <class Words>
struct Threefry {
  Words key_low, key_high, low, high;
};

/// Threefry-2x32 with 20 rounds (Salmon and others, 2011), on words or on vectors of them. Several
/// go step by step together, since each round waits for the one before.
template <class Words, std::size_t kCount>
[[gnu::always_inline]] constexpr void threefry_rounds(std::array<Threefry<Words>, kCount>& all) {
  constexpr std::array<unsigned, 8> kTurns = {13, 15, 26, 6, 17, 29, 16, 24};
  SAMEBITS_UNROLL(21)
  for (unsigned round = 0; round <= 20; ++round) {
    SAMEBITS_UNROLL(4)
    for (auto& [key_low, key_high, low, high] : all) {
      const Words parity = key_low ^ key_high ^ 0x1BD11BDAU;
      const std::array<const Words*, 3> keys = {&key_low, &key_high, &parity};
      if (round % 4 == 0) {
        low += *keys[round / 4 % 3];
        high += *keys[((round / 4) + 1) % 3] + (round / 4);
      }
      if (round == 20) continue;
      low += high;
      high = ((high << kTurns[round % 8]) | (high >> (32 - kTurns[round % 8]))) ^ low;
    }
  }
}

/// Operands past the primitive's arity are ignored.
template <Op kOp, std::integral T>
[[gnu::always_inline]] constexpr T apply_to_integers(T a, [[maybe_unused]] T b,
                                                     [[maybe_unused]] T c) {
  static_assert(takes_integers(kOp, DType::i64));
  using Bits = BitsOf<T>;
  using Wrapping = std::common_type_t<Bits, unsigned>;  // A narrower one would become an int.
  [[maybe_unused]] constexpr Wrapping kBits = 8 * sizeof(T);
  [[maybe_unused]] constexpr auto kAllOnes = static_cast<T>(-1);
  [[maybe_unused]] const auto x = Wrapping{static_cast<Bits>(a)},
                              y = Wrapping{static_cast<Bits>(b)};
  if constexpr (kOp == Op::copy || kOp == Op::canonical) return a;
  if constexpr (kOp == Op::negate) return static_cast<T>(0 - x);
  if constexpr (kOp == Op::abs) return static_cast<T>(a > 0 || std::is_unsigned_v<T> ? x : 0 - x);
  if constexpr (kOp == Op::add) return static_cast<T>(x + y);
  if constexpr (kOp == Op::subtract) return static_cast<T>(x - y);
  if constexpr (kOp == Op::multiply) return static_cast<T>(x * y);
  if constexpr (kOp == Op::divide) {
    if (std::is_signed_v<T> && b == kAllOnes) return static_cast<T>(0 - x);
    return b == 0 ? kAllOnes : static_cast<T>(a / b);
  }
  if constexpr (kOp == Op::remainder) {
    if (std::is_signed_v<T> && b == kAllOnes) return 0;
    return b == 0 ? a : static_cast<T>(a % b);
  }
  if constexpr (kOp == Op::maximum) return a < b ? b : a;
  if constexpr (kOp == Op::less) return static_cast<T>(a < b);
  if constexpr (kOp == Op::equal) return static_cast<T>(a == b);
  if constexpr (kOp == Op::where) return a == 0 ? c : b;
  if constexpr (kOp == Op::bit_and) return static_cast<T>(x & y);
  if constexpr (kOp == Op::bit_or) return static_cast<T>(x | y);
  if constexpr (kOp == Op::bit_xor) return static_cast<T>(x ^ y);
  if constexpr (kOp == Op::shift_left) return static_cast<T>(y < kBits ? x << y : 0);
  if constexpr (kOp == Op::shift_right) {
    if constexpr (std::is_signed_v<T>) return static_cast<T>(a >> (y < kBits ? y : kBits - 1));
    return static_cast<T>(y < kBits ? x >> y : 0);
  }
  if constexpr (kOp == Op::threefry) {
    const std::uint64_t key = x, counter = y;
    const auto word = [](std::uint64_t pair) { return static_cast<std::uint32_t>(pair); };
    std::array<Threefry<std::uint32_t>, 1> one = {
        {{word(key), word(key >> 32U), word(counter), word(counter >> 32U)}}};
    threefry_rounds(one);
    return static_cast<T>(one[0].low | (std::uint64_t{one[0].high} << 32U));
  }
  if constexpr (kOp == Op::count_ones) return static_cast<T>(count_ones(x));
  if constexpr (kOp == Op::leading_zeros) return static_cast<T>(kBits - bit_width(x));
}

template <Op kOp, class T>
[[gnu::always_inline]] constexpr bool apply_if_named(Op op, T& a, T b, T c) {
  if constexpr (takes_integers(kOp, DType::i64)) {
    if (op != kOp) return false;
    a = apply_to_integers<kOp>(a, b, c);
  }
  return takes_integers(kOp, DType::i64);
}

template <class T, int... kOps>
[[gnu::always_inline]] constexpr T apply_one_of(std::integer_sequence<int, kOps...> /*ops*/, Op op,
                                                T a, T b, T c) {
  (void)(apply_if_named<static_cast<Op>(kOps)>(op, a, b, c) || ...);
  return a;
}

/// The same, for a primitive that is known only when it runs. Compilers make a jump table of it.
template <std::integral T>
constexpr T evaluate_integers(Op op, T a, T b, T c) {
  return apply_one_of(std::make_integer_sequence<int, kMapOpCount>(), op, a, b, c);
}

}  // namespace samebits::detail

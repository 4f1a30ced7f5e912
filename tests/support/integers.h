// Tensors of every real dtype, for the tests.
#pragma once

#include <algorithm>
#include <cstring>

#include "tests/support/support.h"

namespace samebits::detail {

inline constexpr std::array kIntegerDTypes = {DType::i64, DType::i32, DType::i16,
                                              DType::i8,  DType::u64, DType::u32,
                                              DType::u16, DType::u8,  DType::boolean};

inline constexpr auto kRealDTypes = [] {
  std::array<DType, kDTypes.size() + kIntegerDTypes.size()> all{};
  std::ranges::copy(kIntegerDTypes, std::ranges::copy(kDTypes, all.begin()).out);
  return all;
}();

/// Bits of every kind: small numbers, those beside a power of two, and any at all.
inline std::uint64_t awkward_bits(Random& random) {
  const Index kind = random.below(4);
  if (kind == 0) return random.below(5) - 2;
  if (kind == 1) return random.below(70);
  if (kind == 2) return (std::uint64_t{1} << ((8 << random.below(4)) - 1)) - random.below(2);
  const std::uint64_t bits = random.bits();
  return bits >> (random.below(2) * random.below(64));
}

/// Integers of those bits, or floats near them, with both zeros, infinities and NaN now and then.
inline Tensor awkward_tensor(Random& random, DType dtype, const Shape& shape, int rows = kNoAxis) {
  if (is_float(dtype)) {
    constexpr std::array kCorners = {0.0, -0.0, kInfinity, -kInfinity, kNaN, -kNaN, 1e-310, 0x1p64};
    Numbers values = random.numbers(element_count(shape));
    for (double& value : values) {
      value = std::round(2 * value) / 2;
      value += static_cast<double>(static_cast<Index>(awkward_bits(random)));
      if (random.below(16) == 0) value = kCorners.at(random.below(kCorners.size()));
    }
    return from_values(values, dtype, shape, rows);
  }
  std::vector<std::byte> bytes(element_count(shape) * size_of(dtype));
  for (std::size_t i = 0; i < bytes.size(); i += size_of(dtype)) {
    const std::uint64_t bits = dtype == DType::boolean ? random.below(2) : awkward_bits(random);
    std::memcpy(&bytes[i], &bits, size_of(dtype));
  }
  const Tensor tensor = allocate(dtype, shape, rows);
  copy_bytes({bytes.data(), std::ssize(bytes)}, memory_of(tensor));
  return tensor;
}

}  // namespace samebits::detail

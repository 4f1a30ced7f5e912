#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <type_traits>

#include "samebits/types.h"

namespace samebits::detail {

static_assert(std::endian::native == std::endian::little,
              "fingerprints, digests and files take numbers as they lie in memory");

/// Sizes, indices and strides. Signed, so that differences need no care.
using Index = std::int64_t;

/// Back ends know all but the complex ones, which reach them as real and imaginary parts.
inline constexpr int kDTypeCount = static_cast<int>(DType::boolean) + 1;
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

constexpr bool is_float(DType dtype) { return dtype <= DType::f32; }
constexpr bool is_complex(DType dtype) {
  return dtype == DType::complex128 || dtype == DType::complex64;
}
/// These two hold for bool too, which is a byte of 0 or 1.
constexpr bool is_integer(DType dtype) { return !is_float(dtype) && !is_complex(dtype); }
constexpr bool is_unsigned(DType dtype) { return dtype >= DType::u64; }

/// That of a complex number's parts. Any other dtype is its own.
constexpr DType part_dtype(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::complex128 ? DType::f64 : DType::f32;
}

/// Calls `body` with a zero of the C++ type that `dtype`, f64 or f32, stands for.
template <class Body>
constexpr decltype(auto) with_type(DType dtype, Body&& body) {
  if (dtype == DType::f32) return body(0.0F);
  return body(0.0);
}

/// The same for the integer dtypes and bool too.
template <class Body>
constexpr decltype(auto) with_real_type(DType dtype, Body&& body) {
  switch (dtype) {
    case DType::i64:
      return body(std::int64_t{0});
    case DType::i32:
      return body(std::int32_t{0});
    case DType::i16:
      return body(std::int16_t{0});
    case DType::i8:
      return body(std::int8_t{0});
    case DType::u64:
      return body(std::uint64_t{0});
    case DType::u32:
      return body(std::uint32_t{0});
    case DType::u16:
      return body(std::uint16_t{0});
    case DType::u8:
      return body(std::uint8_t{0});
    case DType::boolean:
      return body(false);
    default:
      return with_type(dtype, body);
  }
}

constexpr Index size_of(DType dtype) {
  constexpr std::array<Index, kDTypeCount> kSizes = {8, 4, 8, 4, 16, 8, 2, 1, 8, 4, 2, 1, 1};
  return kSizes[static_cast<std::size_t>(dtype)];
}

/// A float becomes an integer by dropping its fraction. It saturates, and NaN becomes 0. An integer
/// wraps into a narrower one. Every number but 0 is true.
template <class To, class From>
constexpr To convert_number(From value) {
  if constexpr (std::is_same_v<To, bool>) {
    return value != From{0};
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    using Limits = std::numeric_limits<To>;
    constexpr auto kLowest = static_cast<From>(Limits::min());
    constexpr From kBeyond = 2 * static_cast<From>(To{1} << (Limits::digits - 1));
    if (value >= kBeyond) return Limits::max();
    if (value > kLowest) return static_cast<To>(value);
    return value <= kLowest ? Limits::min() : 0;
  } else {
    return static_cast<To>(value);
  }
}

constexpr double largest_of(DType dtype) {
  return dtype == DType::f32 ? std::numeric_limits<float>::max()
                             : std::numeric_limits<double>::max();
}

/// The distance from 1 to the next number.
constexpr double epsilon(DType dtype) { return dtype == DType::f64 ? 0x1p-52 : 0x1p-23; }

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index multiple) { return ceil_div(a, multiple) * multiple; }

/// Rounds `values` to `dtype` and stores them at `to`.
void narrow(std::span<const double> values, DType dtype, std::byte* to);

/// Fills `values` with numbers of `dtype`. Only an integer beyond 2^53 is rounded.
void widen(const std::byte* from, DType dtype, std::span<double> values);

}  // namespace samebits::detail

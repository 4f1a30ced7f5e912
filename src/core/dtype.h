#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "samebits/types.h"

namespace samebits::detail {

static_assert(std::endian::native == std::endian::little,
              "fingerprints, digests and files take numbers as they lie in memory");

/// Sizes, indices and strides. Signed, so that differences need no care.
using Index = std::int64_t;

inline constexpr int kDTypeCount = 2;
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// Calls `body` with a zero of the C++ type that `dtype` stands for.
template <class Body>
decltype(auto) with_type(DType dtype, Body&& body) {
  if (dtype == DType::f32) return body(0.0F);
  return body(0.0);
}

constexpr Index size_of(DType dtype) { return dtype == DType::f64 ? 8 : 4; }

/// The distance from 1 to the next number.
constexpr double epsilon(DType dtype) { return dtype == DType::f64 ? 0x1p-52 : 0x1p-23; }

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index multiple) { return ceil_div(a, multiple) * multiple; }

/// Rounds `values` to `dtype` and stores them at `to`.
void narrow(std::span<const double> values, DType dtype, std::byte* to);

/// Fills `values` with numbers of `dtype`. Nothing is rounded.
void widen(const std::byte* from, DType dtype, std::span<double> values);

}  // namespace samebits::detail

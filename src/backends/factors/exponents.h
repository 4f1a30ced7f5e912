// `ilogb` and `ldexp`, which some GPUs' libraries get wrong for subnormal numbers.
#pragma once

#include "math/scalar.h"

namespace samebits::detail {

/// Of a finite number above 0.
SAMEBITS_INLINE int exponent_of(double x) {
  const int lift = x < 0x1p-1000 ? 100 : 0;
  return static_cast<int>(scalar::to_bits(x * scalar::power_of_two<double>(lift)) >> 52U) - 1023 -
         lift;
}

/// Rounded once, for an exponent from -1991 to 1023. Where the first product is rounded too, the
/// result is 0.
SAMEBITS_INLINE double with_exponent_added(double x, int exponent) {
  const int first = exponent < -1022 ? -969 : 0;
  return x * scalar::power_of_two<double>(first) * scalar::power_of_two<double>(exponent - first);
}

}  // namespace samebits::detail

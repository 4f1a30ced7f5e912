// How one more term joins a total in a scatter, a cumulative primitive or a reduction of integers,
// for every back end on the host.
#pragma once

#include <cmath>

#include "backends/integer_arithmetic.h"
#include "core/dtype.h"

namespace samebits::detail {

/// A `cumsum` of floats is one chain up to this many terms. See docs/numerics.md.
inline constexpr Index kCumsumChain = 64;

/// The terms in each part of a longer one: the greatest power of that number below `count`.
constexpr Index cumsum_part(Index count) {
  Index part = kCumsumChain;
  while (part * kCumsumChain < count) part *= kCumsumChain;
  return part;
}

/// Among floats, NaN is both the largest and the least, and +0 is above -0.
template <Op kOp, class T>
[[gnu::always_inline]] constexpr T with_term(T total, T term) {
  constexpr bool kAdds =
      kOp == Op::scatter || kOp == Op::cumsum || kOp == Op::sum || kOp == Op::dot;
  constexpr bool kMultiplies = kOp == Op::scatter_multiply || kOp == Op::cumprod;
  constexpr bool kFalls = kOp == Op::scatter_min;
  if constexpr (kOp == Op::scatter_set) {
    return term;
  } else if constexpr (std::is_integral_v<T> && (kAdds || kMultiplies)) {
    return apply_to_integers<(kAdds ? Op::add : Op::multiply)>(total, term, term);
  } else if constexpr (kAdds || kMultiplies) {
    return kAdds ? total + term : total * term;
  } else {
    const bool wins = kFalls ? term < total : total < term;
    if constexpr (std::is_floating_point_v<T>) {
      const auto a = std::bit_cast<BitsOf<T>>(total), b = std::bit_cast<BitsOf<T>>(term);
      if (total == term) return std::bit_cast<T>(kFalls ? a | b : a & b);
      if (std::isnan(term)) return term;
    }
    return wins ? term : total;
  }
}

/// Calls `body` with the one of `kOps` that `op` is, as an `std::integral_constant`.
template <Op... kOps, class Body>
constexpr void with_op(Op op, const Body& body) {
  ((op == kOps ? body(std::integral_constant<Op, kOps>()) : void()), ...);
}

template <class Body>
constexpr void with_scatter_op(Op op, const Body& body) {
  with_op<Op::scatter, Op::scatter_set, Op::scatter_multiply, Op::scatter_max, Op::scatter_min>(
      op, body);
}

}  // namespace samebits::detail

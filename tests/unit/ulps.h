// The error of a result against MPFR.
#pragma once

#include <mpfr.h>

#include "tests/support/support.h"

namespace samebits::detail {

/// In ulps of `exact`, which it overwrites, or of `floor` if that is larger. It is infinite where a
/// NaN, an infinity or the sign of a zero is wrong.
inline double error_in_ulps(double ours, mpfr_ptr exact, DType dtype, double floor = 0) {
  const bool wide = dtype == DType::f64;
  const double nearest = wide ? mpfr_get_d(exact, MPFR_RNDN) : mpfr_get_flt(exact, MPFR_RNDN);
  if (std::isnan(nearest)) return std::isnan(ours) ? 0 : kInfinity;
  if (std::isinf(nearest) || mpfr_zero_p(exact) != 0)
    return same_bits({ours}, {nearest}) ? 0 : kInfinity;
  const bool is_floored = std::abs(nearest) < floor;
  if (!std::isfinite(ours) || (!is_floored && std::signbit(ours) != std::signbit(nearest)))
    return kInfinity;
  const mpfr_exp_t exponent = is_floored ? std::ilogb(floor) + 1 : mpfr_get_exp(exact);
  const mpfr_exp_t ulp = std::max<mpfr_exp_t>(exponent - (wide ? 53 : 24), wide ? -1074 : -149);
  mpfr_sub_d(exact, exact, ours, MPFR_RNDN);
  mpfr_mul_2si(exact, exact, -ulp, MPFR_RNDN);
  return std::abs(mpfr_get_d(exact, MPFR_RNDN));
}

}  // namespace samebits::detail

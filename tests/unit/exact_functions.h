// The special functions that MPFR lacks, or defines otherwise at a corner. Each takes MPFR's
// arguments, and its result may be one of them.
#pragma once

#include <mpfr.h>

#include <cmath>
#include <deque>

namespace samebits::detail::exact {

/// A number with far more bits than a result, so that the formulas below may cancel.
class Real {
 public:
  Real(double x = 0) { mpfr_init2(value_, 192), mpfr_set_d(value_, x, MPFR_RNDN); }
  explicit Real(mpfr_srcptr x) : Real() { mpfr_set(value_, x, MPFR_RNDN); }
  Real(const Real& other) : Real(other.value_) {}
  Real& operator=(Real other) {
    mpfr_swap(value_, other.value_);
    return *this;
  }
  ~Real() { mpfr_clear(value_); }

  template <class Function, class... Operands>
  static Real of(Function function, const Operands&... operands) {
    Real result;
    function(result.value_, operands.value_..., MPFR_RNDN);
    return result;
  }

  friend Real operator+(const Real& a, const Real& b) { return of(mpfr_add, a, b); }
  friend Real operator-(const Real& a, const Real& b) { return of(mpfr_sub, a, b); }
  friend Real operator*(const Real& a, const Real& b) { return of(mpfr_mul, a, b); }
  friend Real operator/(const Real& a, const Real& b) { return of(mpfr_div, a, b); }
  friend bool operator<(const Real& a, const Real& b) {
    return mpfr_less_p(a.value_, b.value_) != 0;
  }

  [[nodiscard]] double rounded() const { return mpfr_get_d(value_, MPFR_RNDN); }
  int store(mpfr_ptr result) const { return mpfr_set(result, value_, MPFR_RNDN); }

 private:
  mpfr_t value_;
};

/// MPFR gives +infinity at -0, and IEEE-754 gives -infinity.
inline int rsqrt(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t /*rounding*/) {
  return (1 / Real::of(mpfr_sqrt, Real(x))).store(result);
}

inline int lgamma(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
  int sign = 0;
  return mpfr_lgamma(result, &sign, x, rounding);
}

/// Newton's method, first on the C library's erfc and then on MPFR's erf.
inline int erfinv(mpfr_ptr result, mpfr_srcptr argument, mpfr_rnd_t /*rounding*/) {
  const double x = Real(argument).rounded();
  const double size = std::abs(x);
  if (x == 0) return Real(x).store(result);
  if (!(size < 1)) return Real(size == 1 ? x * INFINITY : NAN).store(result);
  const double slope = 2 / std::sqrt(std::acos(-1.0));
  double guess = std::sqrt(-std::log1p(-size * size));
  for (int step = 0; step < 12; ++step) {
    const double miss = size < 0.5 ? size - std::erf(guess) : std::erfc(guess) - (1 - size);
    guess += miss / (slope * std::exp(-guess * guess));
  }
  const Real y = std::copysign(guess, x);
  return (y + ((x - Real::of(mpfr_erf, y)) / (slope * std::exp(-guess * guess)))).store(result);
}

/// B(2j) / (2j)!, which is 2 zeta(2j) / (2 pi)^2j with alternating signs.
inline const std::deque<Real>& bernoulli_ratios() {
  static const std::deque<Real> ratios = [] {
    std::deque<Real> all;
    const Real turn = 2 * Real::of(mpfr_const_pi);
    Real factor = -2;
    for (int j = 1; j <= 20; ++j) {
      factor = factor / (-1 * turn * turn);
      all.push_back(factor * Real::of(mpfr_zeta, Real(2 * j)));
    }
    return all;
  }();
  return ratios;
}

/// With SciPy's corners. It adds every term up to a positive offset, so q is not far below 0.
inline Real hurwitz(double s, double q) {
  if (std::isnan(q) || !(s >= 1)) return NAN;
  if (s == 1 || (q <= 0 && q == std::floor(q))) return INFINITY;
  if (q < 0 && s != std::floor(s)) return NAN;
  if (std::isinf(q)) return 0;
  Real sum = 0;
  Real a = q;
  for (; a < s + 20; a = a + 1) {
    const Real term = Real::of(mpfr_pow, a, Real(-s));
    sum = sum + term;
    if (1 < a && !(Real::of(mpfr_abs, sum) * 0x1p-90 < term * (1 + (a / (s - 1))))) return sum;
  }
  const Real power = Real::of(mpfr_pow, a, Real(-s));
  Real series = (a / (Real(s) - 1)) + 0.5;
  Real rising = s / a;
  Real next = s;
  for (const Real& ratio : bernoulli_ratios()) {
    series = series + (ratio * rising);
    rising = rising * (next + 1) * (next + 2) / (a * a);
    next = next + 2;
  }
  return sum + (power * series);
}

inline int zeta(mpfr_ptr result, mpfr_srcptr s, mpfr_srcptr q, mpfr_rnd_t /*rounding*/) {
  return hurwitz(Real(s).rounded(), Real(q).rounded()).store(result);
}

inline int polygamma(mpfr_ptr result, mpfr_srcptr order, mpfr_srcptr x, mpfr_rnd_t rounding) {
  const double n = Real(order).rounded();
  if (n == 0) return mpfr_digamma(result, x, rounding);
  if (!(n > 0) || std::fmod(n, 1) != 0) return Real(NAN).store(result);
  const Real factor = Real::of(mpfr_gamma, Real(n + 1)) * (std::fmod(n, 2) == 0 ? -1 : 1);
  return (factor * hurwitz(n + 1, Real(x).rounded())).store(result);
}

}  // namespace samebits::detail::exact

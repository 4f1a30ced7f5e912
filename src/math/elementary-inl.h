// The elementary functions, written once and without branches. Include this file inside a namespace
// that holds a shim like the one in math/scalar.h. `V` is a number or a vector of numbers.
//
// Each function carries its leading terms as an unevaluated sum of two numbers, so that the last
// rounding is nearly all of its error. The operations are frozen: saved models predict through
// them.

template <class V>
using Limits = std::numeric_limits<Lane<V>>;

/// std::array's constructor would be compiled for another instruction set than that of its vectors.
template <class V, int kCount>
using Registers = V[kCount];  // NOLINT(modernize-avoid-c-arrays)

template <class V>
inline V negate(V x) {
  return from_bits<V>(to_bits(x) ^ to_bits(splat<V>(-0.0F)));
}

template <class V>
inline V abs(V x) {
  return from_bits<V>(to_bits(x) ^ (to_bits(x) & to_bits(splat<V>(-0.0F))));
}

template <class V>
inline V if_nan(V x, V yes, V no) {
  return select(x == x, no, yes);  // NOLINT(misc-redundant-expression)
}

/// A NaN wins, and +0 is above -0. So the maximum of many numbers does not depend on their order.
template <class V>
inline V maximum(V a, V b) {
  const V larger = select(a <= b, b, a);
  return if_nan(b, b, select(a == b, from_bits<V>(to_bits(a) & to_bits(b)), larger));
}

/// Horner's rule on the even and the odd powers, as two chains that overlap in time.
template <class V, std::size_t kTerms>
inline V polynomial(V x, const std::array<Lane<V>, kTerms>& coefficients) {
  const V square = x * x;
  Registers<V, 2> chain;
  chain[(kTerms - 1) % 2] = splat<V>(coefficients[kTerms - 1]);
  chain[kTerms % 2] = splat<V>(coefficients[kTerms - 2]);
#pragma GCC unroll 16
  for (std::size_t i = kTerms - 2; i > 0; --i) {
    chain[(i - 1) % 2] = fma(chain[(i - 1) % 2], square, splat<V>(coefficients[i - 1]));
  }
  return fma(chain[1], x, chain[0]);
}

/// Adding this to a small number rounds it to a whole one, which lands in the lowest bits.
template <class V>
inline V rounding_shift() {
  return splat<V>(Lane<V>{1.5F} / Limits<V>::epsilon());
}

/// x * factor, rounded to the nearest whole number.
template <class V>
inline V round_product(V x, Lane<V> factor) {
  return fma(x, splat<V>(factor), rounding_shift<V>()) - rounding_shift<V>();
}

/// 2^k for a whole k among the normal exponents.
template <class V>
inline V power_of_two(V k) {
  using C = Constants<Lane<V>>;
  const V biased = k + (rounding_shift<V>() + splat<V>(C::kExponentBias));
  return from_bits<V>(shift_left<C::kFractionBits>(to_bits(biased)));
}

/// The unevaluated sum of two numbers.
template <class V>
struct Pair {
  V high, low;
};

/// a + b and what its rounding lost (Dekker). The exponent of `a` is at least that of `b`, or `a`
/// is 0.
template <class V>
inline Pair<V> exact_sum(V a, V b) {
  const V high = a + b;
  return {high, (a - high) + b};
}

/// (high + low) * 2^exponent.
template <class V>
struct Exponential {
  V high, low, exponent;
};

/// For x within the range of `exp`.
template <class V>
[[gnu::always_inline]] inline Exponential<V> exp_reduced(V x) {
  using C = Constants<Lane<V>>;
  // x = k ln(2) + r, and the product with the high part of ln(2) is exact.
  const V k = round_product(x, C::kLog2E);
  const V r_high = fma(k, splat<V>(-C::kLn2High), x);
  const V r_low = k * splat<V>(-C::kLn2Low);
  const V r = r_high + r_low;
  const Pair<V> head = exact_sum(splat<V>(1), r_high);
  return {head.high, fma(r * r, polynomial(r, C::kExp), head.low + r_low), k};
}

/// (high + low) * scale_a * scale_b. The scales are powers of two; one alone could overflow.
template <class V>
struct ScaledExponential {
  V high, low, scale_a, scale_b;
};

template <class V>
[[gnu::always_inline]] inline ScaledExponential<V> exp_parts(V x) {
  using C = Constants<Lane<V>>;
  x = select(x < splat<V>(C::kExpLowest), splat<V>(C::kExpLowest), x);
  x = select(splat<V>(C::kExpHighest) < x, splat<V>(C::kExpHighest), x);
  const Exponential<V> e = exp_reduced(x);
  const V half = round_product(e.exponent, 0.5F);
  return {e.high, e.low, power_of_two(half), power_of_two(e.exponent - half)};
}

template <class V>
[[gnu::always_inline]] inline V exp(V x) {
  const ScaledExponential<V> e = exp_parts(x);
  return ((e.high + e.low) * e.scale_a) * e.scale_b;
}

/// One step of long division corrects the quotient for its rounding and for the low parts.
template <class V>
[[gnu::always_inline]] inline V divide(Pair<V> above, Pair<V> below) {
  const V inverse = splat<V>(1) / below.high;
  const V quotient = above.high * inverse;
  const V minus = negate(quotient);
  const V remainder = fma(minus, below.low, fma(minus, below.high, above.high) + above.low);
  return fma(remainder, inverse, quotient);
}

/// (1 - e) / (1 + e), where e = exp(-2|x|).
template <class V>
[[gnu::always_inline]] inline V tanh(V x) {
  const V one = splat<V>(1);
  const V size = abs(x);
  const V saturated = splat<V>(20);
  const Exponential<V> e = exp_reduced(splat<V>(-2) * select(saturated < size, saturated, size));
  const V scale = power_of_two(e.exponent);
  const V high = e.high * scale;
  const V low = e.low * scale;
  const Pair<V> difference = exact_sum(one, negate(high));
  const Pair<V> above = exact_sum(difference.high, difference.low - low);
  const Pair<V> sum = exact_sum(one, high);
  const V result = divide(above, exact_sum(sum.high, sum.low + low));
  // Where x^2 / 3 is below a quarter of an ulp, x itself is the nearest number.
  const auto tiny = x * x < splat<V>(Limits<V>::epsilon() / 2);
  return select(tiny, x, from_bits<V>(to_bits(result) ^ (to_bits(x) ^ to_bits(size))));
}

/// 1 / (1 + e) for positive x and e / (1 + e) otherwise, where e = exp(-|x|) cannot overflow.
template <class V>
[[gnu::always_inline]] inline V sigmoid(V x) {
  const V zero = splat<V>(0);
  const V one = splat<V>(1);
  const ScaledExponential<V> e = exp_parts(negate(abs(x)));
  const auto [high, low] = exact_sum(e.high, e.low);
  const V scale = e.scale_a * e.scale_b;
  const V below = fma(high, scale, one);
  const V below_low = fma(low, scale, fma(high, scale, one - below));
  const auto positive = zero < x;
  const V result =
      divide<V>({select(positive, one, high), select(positive, zero, low)}, {below, below_low});
  return select(positive, result, (result * e.scale_a) * e.scale_b);
}

/// 2^exponent * (1 + fraction), with 1 + fraction in [sqrt(1/2), sqrt(2)).
template <class V>
struct Binade {
  V exponent, fraction;
};

/// For a positive normal x.
template <class V>
inline Binade<V> binade(V x) {
  using C = Constants<Lane<V>>;
  const V one = splat<V>(1);
  const auto lowest = to_bits(splat<V>(std::numbers::sqrt2_v<Lane<V>> / 2));
  const auto biased = shift_right<C::kFractionBits>(to_bits(x) + (to_bits(one) - lowest));
  const V mantissa =
      from_bits<V>(to_bits(x) + (to_bits(one) - shift_left<C::kFractionBits>(biased)));
  const V shifted = from_bits<V>(biased + to_bits(rounding_shift<V>()));
  return {shifted - (rounding_shift<V>() + splat<V>(C::kExponentBias)), mantissa - one};
}

/// k ln(2) + log(1 + f) + correction, by log(1 + f) = 2 atanh(t / 2) with t = f / (1 + f / 2).
template <class V>
[[gnu::always_inline]] inline Pair<V> log_from_parts(V k, V f, V correction) {
  using C = Constants<Lane<V>>;
  const V one = splat<V>(1);
  const V half_f = f * splat<V>(0.5F);
  const V inverse = one / (one + half_f);
  const V t = f * inverse;
  const V t_low = fma(negate(t), half_f, f - t) * inverse;
  const V square = t * t;
  const Pair<V> head = exact_sum(k * splat<V>(C::kLn2High), t);
  const V small = fma(k, splat<V>(C::kLn2Low), t_low + correction);
  const V tail = fma(t * square, polynomial(square, C::kLog), small);
  return {head.high, head.low + tail};
}

/// `result`, unless x is zero, negative, infinite or NaN.
template <class V>
inline V log_corners(V x, V result) {
  const V zero = splat<V>(0);
  const V infinity = splat<V>(Limits<V>::infinity());
  const V outside = select(x == zero, negate(infinity), splat<V>(Limits<V>::quiet_NaN()));
  return select(zero < x, select(x < infinity, result, x), outside);
}

template <class V>
[[gnu::always_inline]] inline V log(V x) {
  const V zero = splat<V>(0);
  const auto subnormal = x < splat<V>(Limits<V>::min());
  const Binade<V> parts = binade(select(subnormal, x * splat<V>(0x1p64F), x));
  const V exponent = parts.exponent - select(subnormal, splat<V>(64), zero);
  const Pair<V> result = log_from_parts(exponent, parts.fraction, zero);
  return log_corners(x, result.high + result.low);
}

/// log(1 + x + x_low).
template <class V>
[[gnu::always_inline]] inline Pair<V> log1p_parts(V x, V x_low) {
  const V zero = splat<V>(0);
  const V one = splat<V>(1);
  const auto small = x < one;
  const Pair<V> sum = exact_sum(select(small, one, x), select(small, x, one));
  const Binade<V> parts = binade(sum.high);
  // Near zero x is the fraction itself, and nothing is lost. log(s + e) = log(s) + e / s.
  const auto near_zero = parts.exponent == zero;
  return log_from_parts(parts.exponent, select(near_zero, x, parts.fraction),
                        (select(near_zero, zero, sum.low) + x_low) / sum.high);
}

template <class V>
[[gnu::always_inline]] inline V log1p(V x) {
  const V zero = splat<V>(0);
  const Pair<V> result = log1p_parts(x, zero);
  return select(x == zero, x, log_corners(splat<V>(1) + x, result.high + result.low));
}

/// max(x, 0) + log1p(exp(-|x|)). Composed from those functions, it would be off by up to 1.3 ulp.
template <class V>
[[gnu::always_inline]] inline V softplus(V x) {
  const V zero = splat<V>(0);
  const ScaledExponential<V> e = exp_parts(negate(abs(x)));
  const auto [high, low] = exact_sum(e.high, e.low);
  const V power = (high * e.scale_a) * e.scale_b;
  const Pair<V> rest = log1p_parts(power, (low * e.scale_a) * e.scale_b);
  const V line = select(x < zero, zero, x);
  const auto line_leads = rest.high < line;
  const Pair<V> head =
      exact_sum(select(line_leads, line, rest.high), select(line_leads, rest.high, line));
  // Far from zero one term is all of it. There the low parts underflow, or are not finite.
  const V negligible = splat<V>(Limits<V>::epsilon() * Limits<V>::epsilon());
  return select(power < negligible, line + power, head.high + (head.low + rest.low));
}

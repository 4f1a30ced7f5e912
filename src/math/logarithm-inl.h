// The logarithms, and softplus.

/// 2^exponent * (1 + fraction), with 1 + fraction in [sqrt(1/2), sqrt(2)).
template <class V>
struct Binade {
  V exponent, fraction;
};

/// For a positive normal x.
template <class V>
SAMEBITS_INLINE Binade<V> binade(V x) {
  using C = Constants<Lane<V>>;
  const V one = splat<V>(1);
  const auto lowest = to_bits(splat<V>(std::numbers::sqrt2_v<Lane<V>> / 2));
  const auto biased = shift_right<C::kFractionBits>(to_bits(x) + (to_bits(one) - lowest));
  const V mantissa =
      from_bits<V>(to_bits(x) + (to_bits(one) - shift_left<C::kFractionBits>(biased)));
  const V shifted = from_bits<V>(biased + to_bits(rounding_shift<V>()));
  return {shifted - (rounding_shift<V>() + splat<V>(C::kExponentBias)), mantissa - one};
}

/// For a positive finite x.
template <class V>
[[gnu::always_inline]] SAMEBITS_INLINE Binade<V> binade_of_any(V x) {
  const auto subnormal = x < splat<V>(Limits<V>::min());
  const Binade<V> parts = binade(select(subnormal, x * splat<V>(0x1p64F), x));
  return {parts.exponent - select(subnormal, splat<V>(64), splat<V>(0)), parts.fraction};
}

/// t = f / (1 + f / 2), for which log(1 + f) = 2 atanh(t / 2).
template <class V>
[[gnu::always_inline]] SAMEBITS_INLINE Pair<V> log_argument(V f) {
  const V one = splat<V>(1);
  const V half_f = f * splat<V>(0.5F);
  const V inverse = one / (one + half_f);
  const V t = f * inverse;
  return {t, fma(negate(t), half_f, f - t) * inverse};
}

/// k ln(2) + log(1 + f) + correction.
template <class V>
[[gnu::always_inline]] SAMEBITS_INLINE Pair<V> log_from_parts(V k, V f, V correction) {
  using C = Constants<Lane<V>>;
  const auto [t, t_low] = log_argument(f);
  const V square = t * t;
  const Pair<V> head = exact_sum(k * splat<V>(C::kLn2High), t);
  const V small = fma(k, splat<V>(C::kLn2Low), t_low + correction);
  const V tail = fma(t * square, polynomial<C::kLog>(square), small);
  return {head.high, head.low + tail};
}

/// `result`, unless x is zero, negative, infinite or NaN.
template <class V>
SAMEBITS_INLINE V log_corners(V x, V result) {
  const V zero = splat<V>(0);
  const V infinity = splat<V>(Limits<V>::infinity());
  const V outside = select(x == zero, negate(infinity), splat<V>(Limits<V>::quiet_NaN()));
  return select(zero < x, select(x < infinity, result, x), outside);
}

template <class V>
[[gnu::always_inline]] SAMEBITS_INLINE Pair<V> log_parts(V x) {
  const Binade<V> parts = binade_of_any(x);
  return log_from_parts(parts.exponent, parts.fraction, splat<V>(0));
}

template <class V>
[[gnu::always_inline]] SAMEBITS_INLINE V log(V x) {
  // The branch only saves time.
  if (all<V>(splat<V>(Limits<V>::min()) <= x) && all<V>(x <= splat<V>(Limits<V>::max()))) {
    const Binade<V> parts = binade(x);
    return total(log_from_parts(parts.exponent, parts.fraction, splat<V>(0)));
  }
  return log_corners(x, total(log_parts(x)));
}

template <class V>
SAMEBITS_INLINE V log_times(V x, Pair<V> factor) {
  return log_corners(x, total(multiply_pairs(log_parts(x), factor)));
}

template <class V>
SAMEBITS_INLINE V log2(V x) {
  return log_times(x, pair_of<V, Constants<Lane<V>>::kInverseLn2>());
}

template <class V>
SAMEBITS_INLINE V log10(V x) {
  return log_times(x, pair_of<V, Constants<Lane<V>>::kInverseLn10>());
}

/// log(1 + x + x_low).
template <class V>
[[gnu::always_inline]] SAMEBITS_INLINE Pair<V> log1p_parts(V x, V x_low) {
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
[[gnu::always_inline]] SAMEBITS_INLINE V log1p(V x) {
  const V zero = splat<V>(0);
  const Pair<V> result = log1p_parts(x, zero);
  return select(x == zero, x, log_corners(splat<V>(1) + x, result.high + result.low));
}

/// max(x, 0) + log1p(exp(-|x|)). Composed from those functions, it would be off by up to 1.3 ulp.
template <class V>
[[gnu::always_inline]] SAMEBITS_INLINE V softplus(V x) {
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

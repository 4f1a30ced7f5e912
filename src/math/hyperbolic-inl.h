// The hyperbolic functions and their inverses.

/// (1 - e) / (1 + e), where e = exp(-2|x|).
template <class V>
[[gnu::always_inline]] SAMEBITS_INLINE V tanh(V x) {
  const V one = splat<V>(1);
  const Exponential<V> e = exp_reduced(splat<V>(-2) * at_most(abs(x), 20));
  const V scale = power_of_two(e.exponent);
  const V high = e.high * scale;
  const V low = e.low * scale;
  const Pair<V> difference = exact_sum(one, negate(high));
  const Pair<V> above = exact_sum(difference.high, difference.low - low);
  const Pair<V> sum = exact_sum(one, high);
  return odd_function(x, divide(above, exact_sum(sum.high, sum.low + low)));
}

/// (exp(|x|) + sign exp(-|x|)) / 2, which is finite a little further than exp is.
template <class V>
SAMEBITS_INLINE V half_exponentials(V x, Lane<V> sign) {
  const V one = splat<V>(1);
  const FineExponential<V> e =
      fine_exp(pair_of(at_most(abs(x), Constants<Lane<V>>::kExpHighest + 2)));
  const Pair<V> rising = e.mantissa();
  const V scale = splat<V>(sign) * power_of_two(splat<V>(-2) * at_most(e.exponent, 36));
  const Pair<V> falling = divide_pairs(pair_of(scale), rising);
  return times_power_of_two(total(add_smaller(rising, falling)), e.exponent - one);
}

template <class V>
SAMEBITS_INLINE V sinh(V x) {
  return odd_function(x, half_exponentials(x, -1));
}

template <class V>
SAMEBITS_INLINE V cosh(V x) {
  return half_exponentials(x, 1);
}

/// log(x * 2^doublings), for a normal x.
template <class V>
SAMEBITS_INLINE V log_of_pair(Pair<V> x, V doublings) {
  const Binade<V> parts = binade(x.high);
  return total(log_from_parts(parts.exponent + doublings, parts.fraction, x.low / x.high));
}

/// log(x + sqrt(x^2 + addend)) for x >= 0. For a large x that is log(2x), and x^2 may overflow.
template <class V>
SAMEBITS_INLINE V area(V x, Lane<V> addend) {
  const auto large = splat<V>(1 / Limits<V>::epsilon()) < x;
  const Pair<V> sum = add_pairs(pair_of(x), sqrt_pair(square_plus(x, addend)));
  const V result =
      log_of_pair(select_pair(large, pair_of(x), sum), select(large, splat<V>(1), splat<V>(0)));
  return select(x < splat<V>(Limits<V>::infinity()), result, x);
}

template <class V>
SAMEBITS_INLINE V asinh(V x) {
  return odd_function(x, area(abs(x), 1));
}

template <class V>
SAMEBITS_INLINE V acosh(V x) {
  return select(x < splat<V>(1), splat<V>(Limits<V>::quiet_NaN()), area(x, -1));
}

/// log((1 + x) / (1 - x)) / 2.
template <class V>
SAMEBITS_INLINE V atanh(V x) {
  const V one = splat<V>(1);
  const V size = abs(x);
  const Pair<V> ratio = divide_pairs(exact_sum(one, size), exact_sum(one, negate(size)));
  return odd_function(x, log_corners(ratio.high, log_of_pair(ratio, splat<V>(0)) * splat<V>(0.5F)));
}

// Hurwitz's zeta function, and polygamma, which is a multiple of it. That multiple is given as its
// logarithm, `log_scale`, since a factorial can overflow where the product does not.

/// factor * exp(log_scale) / base^exponent, for a positive finite base.
template <class V>
[[gnu::noinline]] SAMEBITS_DEVICE V scaled_power(Pair<V> factor, Pair<V> log_scale, Pair<V> base,
                                                 V exponent) {
  constexpr Lane<V> kLimit = Constants<Lane<V>>::kExpHighest * 1.5F;  // With room for the factor.
  const Pair<V> logarithm = add_pairs(fine_log(base.high), pair_of(base.low / base.high));
  const Pair<V> sum = normalised(add_pairs(log_scale, multiply_pair(logarithm, negate(exponent))));
  const V high = at_most(at_least(sum.high, -kLimit), kLimit);
  const FineExponential<V> e = fine_exp<V>({high, select(high == sum.high, sum.low, splat<V>(0))});
  return times_power_of_two(total(multiply_pairs(e.mantissa(), factor)), e.exponent);
}

/// For s > 1 and a positive finite q. The first few terms are added, and the formula of Euler and
/// Maclaurin gives the rest. Where s is too large for that formula, the rest is negligible.
template <class V>
[[gnu::noinline]] SAMEBITS_DEVICE V zeta_of_positive(V s, Pair<V> q, Pair<V> log_scale) {
  using S = SpecialConstants<Lane<V>>;
  const V one = splat<V>(1);
  Pair<V> sum = pair_of(splat<V>(0));
  SAMEBITS_UNROLL(1)
  for (int k = 0; k < S::kZetaTerms; ++k) {
    const auto is_due = q.high < s + splat<V>(S::kZetaTerms);
    if (!any<V>(is_due)) break;
    const V term = scaled_power(pair_of(one), log_scale, q, s);
    sum = select_pair(is_due, add_pairs(sum, pair_of(term)), sum);
    q = select_pair(is_due, normalised(add_pairs(q, pair_of(one))), q);
  }
  constexpr auto coefficients = S::kEulerMaclaurin;
  const V inverse = one / q.high;
  // Where the series is negligible, one bound keeps it finite and another positive.
  const V ratio = at_most(s * inverse, 8);
  V series = splat<V>(coefficients[coefficients.size() - 1]);
  SAMEBITS_UNROLL(16)
  for (std::size_t j = coefficients.size() - 1; j > 0; --j) {
    const V even = fma(splat<V>(2 * j), inverse, ratio);
    series = fma(series, even * (even - inverse), splat<V>(coefficients[j - 1]));
  }
  const Pair<V> factor =
      add_pairs(divide_pairs(pair_of(one), pair_of(s - one)),
                pair_of(fma(at_least(series, 0), ratio, splat<V>(0.5F)) * inverse));
  sum = add_pairs(sum, pair_of(scaled_power(factor, log_scale, q, s - one)));
  return if_nan(sum.low, sum.high, total(sum));  // An overflow makes a NaN of the low part.
}

/// For s > 1. Below 0, it is the sum over all the numbers a whole step from q, less that over those
/// below q. The first has one series on each side of 0, and `nearer` starts nearer to it.
template <class V>
[[gnu::noinline]] SAMEBITS_DEVICE V scaled_zeta(V s, V q, Pair<V> log_scale) {
  const V zero = splat<V>(0);
  const V one = splat<V>(1);
  const V infinity = splat<V>(Limits<V>::infinity());
  const auto negative = q < zero;
  const V r = select(negative, q - round(q), q);
  const V nearer = zeta_of_positive(s, pair_of(abs(r)), log_scale);
  V result = select(q == infinity, zero, nearer);
  if (any<V>(negative)) {
    const V farther = zeta_of_positive(s, exact_sum(one, negate(abs(r))), log_scale);
    const V below = zeta_of_positive(s, exact_sum_of_any(one, negate(q)), log_scale);
    const V difference = select(nearer == infinity, nearer, nearer - farther);
    const V odd = select(abs(r) == splat<V>(0.5F), below,
                         flip_sign(difference, r) + select(nearer == infinity, zero, below));
    const V even = select(nearer == infinity, nearer, nearer + (farther - below));
    const V half = s * splat<V>(0.5F);
    const V for_whole = select(round(half) == half, even, odd);
    result = select(negative, select(round(s) == s, for_whole, splat<V>(Limits<V>::quiet_NaN())),
                    result);
  }
  return select(zero < q, result, select(round(q) == q, infinity, result));
}

template <class V>
SAMEBITS_INLINE V zeta(V s, V q) {
  const V one = splat<V>(1);
  // From here on the result is 0, 1 or infinity, and its logarithm must stay finite.
  const V bounded = at_most(s, 1 / (Limits<V>::epsilon() * Limits<V>::epsilon()));
  const V outside = select(s == one, if_nan(q, q, splat<V>(Limits<V>::infinity())),
                           splat<V>(Limits<V>::quiet_NaN()));
  return select(one < s, scaled_zeta(bounded, q, pair_of(splat<V>(0))), outside);
}

/// -(-1)^order order! zeta(order + 1, x). It is NaN unless the order is whole, not negative, and
/// below the size at which every number is whole.
template <class V>
SAMEBITS_INLINE V polygamma(V order, V x) {
  const V zero = splat<V>(0);
  const V one = splat<V>(1);
  const V nan = splat<V>(Limits<V>::quiet_NaN());
  const auto is_digamma = order == zero;
  V result = any<V>(is_digamma) ? select(is_digamma, digamma(x), nan) : nan;
  const auto is_trigamma = select(zero < x, order, zero) == one;
  if (any<V>(is_trigamma)) result = select(is_trigamma, trigamma_of_positive(x), result);
  const auto is_higher = zero < select(is_trigamma, zero, order);
  if (!any<V>(is_higher)) return result;
  const V s = order + one;
  const Pair<V> log_factorial =
      select_pair(order == one, pair_of(zero), normalised(stirling(s, fine_log(s), one / s)));
  const V size = scaled_zeta(s, x, log_factorial);
  const V half = order * splat<V>(0.5F);
  const V higher = select(round(half) == half, negate(size), size);
  const auto is_whole = round(at_most(order, (1 / Limits<V>::epsilon()) - 1)) == order;
  return select(is_higher, select(is_whole, higher, nan), result);
}

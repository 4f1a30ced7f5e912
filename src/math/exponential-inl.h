// exp, sigmoid and expm1.

/// (high + low) * 2^exponent.
template <class V>
struct Exponential {
  V high, low, exponent;
};

/// For x within the range of `exp`.
template <class V>
[[gnu::always_inline]] SAMEBITS_INLINE Exponential<V> exp_reduced(V x) {
  using C = Constants<Lane<V>>;
  // x = k ln(2) + r, and the product with the high part of ln(2) is exact.
  const V k = round_product(x, C::kLog2E);
  const V r_high = fma(k, splat<V>(-C::kLn2High), x);
  const V r_low = k * splat<V>(-C::kLn2Low);
  const V r = r_high + r_low;
  const Pair<V> head = exact_sum(splat<V>(1), r_high);
  return {head.high, fma(r * r, polynomial<C::kExp>(r), head.low + r_low), k};
}

/// (high + low) * scale_a * scale_b. The scales are powers of two; one alone could overflow.
template <class V>
struct ScaledExponential {
  V high, low, scale_a, scale_b;
};

template <class V>
[[gnu::always_inline]] SAMEBITS_INLINE ScaledExponential<V> exp_parts(V x) {
  using C = Constants<Lane<V>>;
  const Exponential<V> e = exp_reduced(at_most(at_least(x, C::kExpLowest), C::kExpHighest));
  const V half = round_product(e.exponent, 0.5F);
  return {e.high, e.low, power_of_two(half), power_of_two(e.exponent - half)};
}

template <class V>
[[gnu::always_inline]] SAMEBITS_INLINE V exp(V x) {
  // The branch only saves time: where the result is normal, one exact scaling does for two.
  if (all<V>(abs(x) < splat<V>(Constants<Lane<V>>::kExpHighest - 4))) {
    const Exponential<V> e = exp_reduced(x);
    return (e.high + e.low) * power_of_two(e.exponent);
  }
  const ScaledExponential<V> e = exp_parts(x);
  return ((e.high + e.low) * e.scale_a) * e.scale_b;
}

/// 1 / (1 + e) for positive x and e / (1 + e) otherwise, where e = exp(-|x|) cannot overflow.
template <class V>
[[gnu::always_inline]] SAMEBITS_INLINE V sigmoid(V x) {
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

/// (1 + excess) * 2^exponent, with some bits more than `exp_reduced` gives.
template <class V>
struct FineExponential {
  Pair<V> excess;
  V exponent;

  [[nodiscard]] SAMEBITS_DEVICE Pair<V> mantissa() const {
    return normalised(add_smaller(pair_of(splat<V>(1)), excess));
  }
};

/// For x within the range of `exp`, or a little beyond it.
template <class V>
SAMEBITS_INLINE FineExponential<V> fine_exp(Pair<V> x) {
  using C = Constants<Lane<V>>;
  const V k = round_product(x.high, C::kLog2E);
  const auto [r, r_low] = exact_sum_of_any(fma(k, splat<V>(-C::kLn2High), x.high),
                                           fma(k, splat<V>(-C::kLn2Low), x.low));
  const Pair<V> head = add_smaller(pair_of(r), exact_product(r, r * splat<V>(0.5F)));
  const V small = head.low + fma(head.high, r_low, r_low);
  return {{head.high, fma(r * r * r, polynomial<C::kExpm1>(r), small)}, k};
}

/// 2^k (excess + (1 - 2^-k)).
template <class V>
SAMEBITS_INLINE V expm1(V x) {
  using C = Constants<Lane<V>>;
  const auto [excess, k] = fine_exp(pair_of(at_most(at_least(x, -40), C::kExpHighest)));
  const Pair<V> rest = exact_sum_of_any(splat<V>(1), negate(power_of_two(negate(at_most(k, 100)))));
  return select(x == splat<V>(0), x, times_power_of_two(total(add_pairs(rest, excess)), k));
}

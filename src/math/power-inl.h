// pow and hypot, with the corners that C gives them.

/// log(x) for a positive finite x. A product with it can be as large as the range of `exp`, which
/// costs ten bits in f64, so three terms of the series are pairs.
template <class V>
SAMEBITS_INLINE Pair<V> fine_log(V x) {
  using C = Constants<Lane<V>>;
  const auto [k, fraction] = binade_of_any(x);
  const Pair<V> t = log_argument(fraction);
  const Pair<V> square = multiply_pairs(t, t);
  const Pair<V> eightieth = pair_of<V, C::kEightieth>();
  const Pair<V> rest =
      exact_sum(eightieth.high, fma(square.high, polynomial<C::kPow>(square.high), eightieth.low));
  const Pair<V> factor = add_smaller(pair_of<V, C::kThird>(0.25F), multiply_pairs(square, rest));
  const Pair<V> series = add_smaller(t, multiply_pairs(multiply_pairs(square, t), factor));
  return normalised(add_smaller<V>({k * splat<V>(C::kLn2High), k * splat<V>(C::kLn2Low)}, series));
}

/// For x >= 0.
template <class V>
SAMEBITS_INLINE V pow_of_size(V x, V y) {
  using C = Constants<Lane<V>>;
  const Pair<V> logarithm = fine_log(x);
  const Pair<V> product =
      multiply_pairs<V>({log_corners(x, logarithm.high), logarithm.low}, pair_of(y));
  const V high = at_most(at_least(product.high, C::kExpLowest), C::kExpHighest);
  const FineExponential<V> e =
      fine_exp<V>({high, select(high == product.high, product.low, splat<V>(0))});
  return times_power_of_two(e.mantissa().high, e.exponent);
}

template <class V>
SAMEBITS_INLINE V pow(V x, V y) {
  const V zero = splat<V>(0);
  const V one = splat<V>(1);
  const V size = abs(x);
  const V power = select(size == one, if_nan(y, y, one), pow_of_size(size, y));
  const V half = y * splat<V>(0.5F);
  const V for_whole = select(round(half) == half, power, flip_sign(power, x));
  const V below_zero =
      select(size < splat<V>(Limits<V>::infinity()), splat<V>(Limits<V>::quiet_NaN()), power);
  const V result = select(round(y) == y, for_whole, select(x < zero, below_zero, power));
  return select(y == zero, one, select(x == one, one, result));
}

template <class V>
SAMEBITS_INLINE V hypot(V x, V y) {
  using C = Constants<Lane<V>>;
  const V longer = maximum(abs(x), abs(y));
  const V scale =
      select(splat<V>(C::kLongSide) < longer, splat<V>(1 / C::kSideScale),
             select(longer < splat<V>(1 / C::kLongSide), splat<V>(C::kSideScale), splat<V>(1)));
  const V a = x * scale;
  const V b = y * scale;
  const V result =
      total(sqrt_pair(normalised(add_pairs(exact_product(a, a), exact_product(b, b))))) / scale;
  const V infinity = splat<V>(Limits<V>::infinity());
  return select(abs(x) == infinity, infinity, select(abs(y) == infinity, infinity, result));
}

// erf, erfc and erfinv. Their branches only save time.

/// An odd polynomial near 0, and beyond that 1 less the exponential of a polynomial.
template <class V>
[[gnu::always_inline]] SAMEBITS_INLINE V erf(V x) {
  using S = SpecialConstants<Lane<V>>;
  const V one = splat<V>(1);
  const auto is_near = abs(x) < splat<V>(0.875F);
  const V near = any<V>(is_near) ? fma(x, polynomial<S::kErfNear>(x * x), x) : x;
  if (all<V>(is_near)) return near;
  const Exponential<V> e = exp_reduced(polynomial<S::kErfFar>(at_most(abs(x), S::kErfEnd) - one));
  const V minus_scale = power_of_two(e.exponent) * splat<V>(-0.125F);
  return select(is_near, near, flip_sign(fma(e.high + e.low, minus_scale, one), x));
}

/// exp(-x^2) f / (x + 3/4) for x >= 0, where f lies between 0.56 and 0.78. It is a polynomial in
/// (x - 4) / (x + 4), as in Shepherd and Laframboise (1981).
template <class V>
SAMEBITS_INLINE V erfc(V x) {
  using S = SpecialConstants<Lane<V>>;
  const V four = splat<V>(4);
  const V size = at_most(abs(x), S::kErfcEnd);
  const V inverse = splat<V>(1) / (size + four);
  const V rough = (size - four) * inverse;
  const V residual = fma(negate(rough), size, fma(rough + splat<V>(1), negate(four), size));
  const Pair<V> factor =
      exact_sum(splat<V>(0.6875F), polynomial<S::kErfc>(fma(residual, inverse, rough)));
  const FineExponential<V> e = fine_exp(exact_product(negate(size), size));
  const V mantissa =
      divide(multiply_pairs(e.mantissa(), factor), exact_sum_of_any(size, splat<V>(0.75F)));
  const V tail = times_power_of_two(mantissa, e.exponent);
  return select(x < splat<V>(0), splat<V>(2) - tail, tail);
}

/// In terms of w = -log(1 - x^2), as in Giles (2011). It is x times a polynomial in w, or for the
/// outermost thousandth of the arguments, sqrt(w) plus a polynomial in its inverse.
template <class V>
SAMEBITS_INLINE V erfinv(V x) {
  using S = SpecialConstants<Lane<V>>;
  const V one = splat<V>(1);
  const V gap = fma(negate(x), x, one);
  const Binade<V> parts = binade(gap);
  const Pair<V> w = negate_pair(log_from_parts(parts.exponent, parts.fraction, splat<V>(0)));
  const V near = fma(abs(x), polynomial<S::kErfinvNear>((w.high - one) + w.low), abs(x));
  const auto is_near = splat<V>(0x1p-9F) < gap;
  if (all<V>(is_near)) return flip_sign(near, x);
  const Pair<V> root = sqrt_pair(normalised(w));
  const V rest = polynomial<S::kErfinvFar>((one / root.high) - splat<V>(0.28125F));
  const V outside =
      select(gap == splat<V>(0), splat<V>(Limits<V>::infinity()), splat<V>(Limits<V>::quiet_NaN()));
  const V far = select(splat<V>(0) < gap, root.high + (rest + root.low), outside);
  return flip_sign(select(is_near, near, far), x);
}

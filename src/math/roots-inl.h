// rsqrt and cbrt. Each ends with a step of Newton's method on an exact residual.

template <class V>
[[gnu::always_inline]] SAMEBITS_INLINE V rsqrt(V x) {
  const V estimate = splat<V>(1) / sqrt(x);
  const V minus = negate(estimate);
  const Pair<V> root = exact_product(x, estimate);
  const V residual = fma(root.low, minus, fma(root.high, minus, splat<V>(1)));
  // At 0 and at infinity the residual is NaN, and the estimate is right.
  return if_nan(residual, estimate, fma(estimate * splat<V>(0.5F), residual, estimate));
}

template <class V>
SAMEBITS_INLINE V cbrt(V x) {
  using S = SpecialConstants<Lane<V>>;
  constexpr auto cbrt_two = S::kCbrtTwo;
  const V zero = splat<V>(0);
  const V one = splat<V>(1);
  const V third = splat<V>(Lane<V>{1} / 3);
  // |x| = a * 8^k, where `a` is in the binade of 1 or in one beside it.
  const auto [exponent, fraction] = binade_of_any(abs(x));
  const V k = round_product(exponent, Lane<V>{1} / 3);
  const V side = fma(k, splat<V>(-3), exponent);
  const V a = (one + fraction) * power_of_two(side);
  V inverse =
      polynomial<S::kInverseCbrt>(fraction) *
      select(side < zero, splat<V>(cbrt_two[0]), select(zero < side, splat<V>(cbrt_two[1]), one));
  if constexpr (sizeof(Lane<V>) == 8) {
    inverse = fma(fma(negate(a * inverse), inverse * inverse, one), inverse * third, inverse);
  }
  const V slope = inverse * inverse;
  const V root = a * slope;
  const Pair<V> square = exact_product(root, root);
  const V residual = fma(square.low, negate(root), fma(square.high, negate(root), a));
  const V size = fma(residual, slope * third, root) * power_of_two(k);
  return select(x == zero, x,
                select(abs(x) < splat<V>(Limits<V>::infinity()), flip_sign(size, x), x));
}

// sin, cos and tan, for angles of any size.

/// quarters * pi / 2 + rest, up to whole turns, with |rest| at most about pi / 4.
template <class V>
struct ReducedAngle {
  V quarters;
  Pair<V> rest;
};

/// x less the nearest multiple of 4. It is exact.
template <class V>
SAMEBITS_INLINE V modulo_four(V x) {
  return fma(round(x * splat<V>(0.25F)), splat<V>(-4), x);
}

/// Payne and Hanek's reduction, with no look-up by exponent: x is multiplied by every digit of
/// 2 / pi, and the exact products are added modulo 4 in fixed point. No f64 is nearer than 2^-62 of
/// a quarter turn to a whole number of them, so three limbs leave enough bits.
template <class V>
[[gnu::noinline]] SAMEBITS_DEVICE ReducedAngle<V> reduce_large_angle(V x) {
  using C = Constants<Lane<V>>;
  constexpr Lane<V> kLimb = 16 * Limits<V>::epsilon();  // Four bits are left for carries.
  const V coarse_shift = rounding_shift<V>() * splat<V>(kLimb);
  const V fine_shift = coarse_shift * splat<V>(kLimb);
  V coarse = splat<V>(0);
  V fine = coarse;
  V finest = coarse;
  constexpr auto digits = C::kTwoOverPi;
  SAMEBITS_UNROLL(1)
  for (std::size_t i = 0; i < 2 * digits.size(); ++i) {
    const Pair<V> product = exact_product(x, splat<V>(digits[i / 2]));
    const V term = modulo_four(i % 2 == 0 ? product.high : product.low);
    const V first = (term + coarse_shift) - coarse_shift;
    const V second = ((term - first) + fine_shift) - fine_shift;
    coarse = coarse + first;
    fine = fine + second;
    finest = finest + ((term - first) - second);
    if (i % 2 == 1) x = x * splat<V>(Limits<V>::epsilon() / 2);
  }
  const V quarters = round(coarse);
  const Pair<V> turns = normalised(add_pairs(pair_of(coarse - quarters), Pair<V>{fine, finest}));
  return {quarters, multiply_pairs(turns, pair_of<V, C::kHalfPi>())};
}

template <class V>
[[gnu::always_inline]] SAMEBITS_INLINE ReducedAngle<V> reduce_angle(V x) {
  using C = Constants<Lane<V>>;
  V k = round_product(x, C::kTwoOverPi[0]);
  const V first = fma(k, splat<V>(-C::kHalfPi[0]), x);  // Exact.
  Pair<V> rest = add_pairs<V>({first, k * splat<V>(-C::kHalfPi[2])},
                              exact_product(k, splat<V>(-C::kHalfPi[1])));
  // The branch only saves time.
  if (const auto large = splat<V>(C::kLargeAngle) < abs(x); any<V>(large)) {
    const ReducedAngle<V> far = reduce_large_angle(select(large, x, splat<V>(C::kLargeAngle)));
    k = select(large, far.quarters, k);
    rest = select_pair(large, far.rest, rest);
  }
  return {k, normalised(rest)};
}

template <class V>
struct SineAndCosine {
  Pair<V> sine, cosine;
};

/// For |r| at most about pi / 4.
template <class V>
[[gnu::always_inline]] SAMEBITS_INLINE SineAndCosine<V> sine_and_cosine(Pair<V> r) {
  using C = Constants<Lane<V>>;
  const Pair<V> square = multiply_pairs(r, r);
  const V s = square.high;
  const V minus_half = splat<V>(-0.5F);
  const Pair<V> head = exact_sum(splat<V>(1), s * minus_half);
  return {odd_series(r, square, pair_of<V, C::kThird>(-0.5F), polynomial<C::kSin>(s)),
          {head.high, fma(s * s, polynomial<C::kCos>(s), fma(square.low, minus_half, head.low))}};
}

/// sin(x + quarters * pi / 2).
template <class V>
[[gnu::noinline]] SAMEBITS_DEVICE V far_sine(V x, Lane<V> quarters) {
  const ReducedAngle<V> angle = reduce_angle(x);
  const auto [sine, cosine] = sine_and_cosine(angle.rest);
  const V quarter = modulo_four(angle.quarters + splat<V>(quarters));  // From -2 to 2.
  const V size = abs(quarter);
  return select(size == splat<V>(1), total(cosine) * quarter, total(sine) * (splat<V>(1) - size));
}

/// For |r| at most about pi / 2.
template <class V>
[[gnu::always_inline]] SAMEBITS_INLINE V wide_sine(Pair<V> r) {
  using C = Constants<Lane<V>>;
  const Pair<V> sixth = pair_of<V, C::kThird>(-0.5F);
  const Pair<V> square = exact_product(r.high, r.high);
  const Pair<V> cube = exact_product(square.high, r.high);
  const V head = fma(cube.high, sixth.high, r.high);
  V tail = fma(cube.high, sixth.high, r.high - head);
  tail = fma(fma(square.low, r.high, cube.low), sixth.high, tail);
  // The cosine, to within a twentieth, is the slope that the low part needs.
  tail = fma(r.low, fma(square.high, splat<V>(-0.42F), splat<V>(1)), tail);
  return head +
         fma(cube.high, fma(square.high, polynomial<C::kWideSin>(square.high), sixth.low), tail);
}

/// sin(x + kQuarters * pi / 2), for 0 or 1. A near angle is reduced by half turns, which leaves one
/// polynomial and a sign.
template <int kQuarters, class V>
[[gnu::always_inline]] SAMEBITS_INLINE V turned_sine(V x) {
  using C = Constants<Lane<V>>;
  const V inverse_pi = splat<V>(C::kTwoOverPi[0] / 2);
  const V half = splat<V>(0.5F);
  const V shifted = kQuarters == 0 ? fma(x, inverse_pi, rounding_shift<V>())
                                   : fma(x, inverse_pi, half) + rounding_shift<V>();
  V k = shifted - rounding_shift<V>();
  if constexpr (kQuarters == 1) k = k - half;
  const V first = fma(k, splat<V>(-C::kPi[0]), x);
  const V high = fma(k, splat<V>(-C::kPi[1]), first);
  V low = fma(k, splat<V>(-C::kPi[2]), fma(k, splat<V>(-C::kPi[1]), first - high));
  // Only a quarter turn from a small angle is rounded.
  if constexpr (kQuarters == 1) low = low + (x - fma(k, splat<V>(C::kPi[0]), first));
  const auto sign = shift_left<(8 * sizeof(Lane<V>)) - 1>(to_bits(shifted));
  const V result = from_bits<V>(to_bits(wide_sine<V>({high, low})) ^ sign);
  const auto is_near = abs(x) < splat<V>(C::kNearAngle);
  return all<V>(is_near) ? result : select(is_near, result, far_sine(x, kQuarters));
}

template <class V>
[[gnu::always_inline]] SAMEBITS_INLINE V sin(V x) {
  return select(x == splat<V>(0), x, turned_sine<0>(x));
}

template <class V>
[[gnu::always_inline]] SAMEBITS_INLINE V cos(V x) {
  return turned_sine<1>(x);
}

template <class V>
SAMEBITS_INLINE V tan(V x) {
  const ReducedAngle<V> angle = reduce_angle(x);
  const auto [sine, cosine] = sine_and_cosine(angle.rest);
  const auto odd = abs(modulo_four(angle.quarters)) == splat<V>(1);
  const V result = divide(normalised(select_pair(odd, negate_pair(cosine), sine)),
                          normalised(select_pair(odd, sine, cosine)));
  return select(x == splat<V>(0), x, result);
}

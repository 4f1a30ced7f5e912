// The inverse circular functions, each as the angle of a point.

/// The angle of (x, y), or of (-x, y) where `side` is negative. Neither coordinate is negative, not
/// both are 0, and their sum does not overflow.
template <class V>
SAMEBITS_INLINE V angle_of(Pair<V> y, Pair<V> x, V side) {
  using C = Constants<Lane<V>>;
  const V zero = splat<V>(0);
  const V one = splat<V>(1);
  // The angle is a number of eighths of a turn, plus or minus atan(t) for |t| <= tan(pi / 8).
  const auto steep = x.high < y.high;
  const Pair<V> less = select_pair(steep, x, y);
  const Pair<V> more = select_pair(steep, y, x);
  const auto diagonal = more.high * splat<V>(std::numbers::sqrt2_v<Lane<V>> - 1) < less.high;
  const Pair<V> t =
      divide_pairs(select_pair(diagonal, normalised(add_smaller(negate_pair(more), less)), less),
                   select_pair(diagonal, add_smaller(more, less), more));
  const Pair<V> square = multiply_pairs(t, t);
  const Pair<V> rest =
      odd_series(t, square, pair_of<V, C::kThird>(-1), polynomial<C::kAtan>(square.high));

  const V mirrored = select(diagonal, one, select(steep, splat<V>(2), zero));
  const V eighths = select(side < zero, splat<V>(4) - mirrored, mirrored);
  const V sign = select(steep, negate(side), side);
  return total(add_smaller<V>(multiply_pairs(pair_of(eighths), pair_of<V, C::kHalfPi>(0.5F)),
                              {rest.high * sign, rest.low * sign}));
}

template <class V>
SAMEBITS_INLINE V atan2(V y, V x) {
  const V zero = splat<V>(0);
  const V one = splat<V>(1);
  const V infinity = splat<V>(Limits<V>::infinity());
  const V longer = maximum(abs(x), abs(y));
  // Scaled so that no sum overflows and no remainder underflows.
  const V large = splat<V>(1 / (Limits<V>::epsilon() * Limits<V>::epsilon()));
  const V scale = select(longer < large, large, splat<V>(0.25F));
  const V across =
      select(longer == infinity, select(abs(x) == infinity, one, zero), abs(x) * scale);
  const V up = select(longer == infinity, select(abs(y) == infinity, one, zero), abs(y) * scale);
  return flip_sign(
      angle_of(pair_of(up), pair_of(select(longer == zero, one, across)), flip_sign(one, x)), y);
}

/// sqrt(1 - x^2).
template <class V>
SAMEBITS_INLINE Pair<V> other_side(V x) {
  const Pair<V> square = square_plus(x, -1);
  return sqrt_pair<V>({splat<V>(0) - square.high, negate(square.low)});
}

template <class V>
SAMEBITS_INLINE V asin(V x) {
  return odd_function(x, angle_of(pair_of(abs(x)), other_side(x), splat<V>(1)));
}

template <class V>
SAMEBITS_INLINE V acos(V x) {
  return angle_of(other_side(x), pair_of(abs(x)), flip_sign(splat<V>(1), x));
}

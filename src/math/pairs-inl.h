// Arithmetic in about twice the precision of a number.

/// The unevaluated sum of two numbers.
template <class V>
struct Pair {
  V high, low;
};

/// a + b and what its rounding lost (Dekker). The exponent of `a` is at least that of `b`, or `a`
/// is 0.
template <class V>
SAMEBITS_INLINE Pair<V> exact_sum(V a, V b) {
  const V high = a + b;
  return {high, (a - high) + b};
}

/// The same for any `a` and `b` (Knuth).
template <class V>
SAMEBITS_INLINE Pair<V> exact_sum_of_any(V a, V b) {
  const V high = a + b;
  const V from_b = high - a;
  return {high, (a - (high - from_b)) + (b - from_b)};
}

template <class V>
SAMEBITS_INLINE Pair<V> exact_product(V a, V b) {
  const V high = a * b;
  return {high, fma(a, b, negate(high))};
}

template <class V>
SAMEBITS_INLINE Pair<V> pair_of(V x) {
  return {x, splat<V>(0)};
}

/// The first two parts of a constant, times a power of two or its negative.
template <class V, const auto& kParts>
SAMEBITS_INLINE Pair<V> pair_of(Lane<V> factor = 1) {
  constexpr auto parts = kParts;
  return {splat<V>(parts[0] * factor), splat<V>(parts[1] * factor)};
}

template <class V>
SAMEBITS_INLINE V total(Pair<V> x) {
  return x.high + x.low;
}

/// The same sum, with a low part of at most half an ulp.
template <class V>
SAMEBITS_INLINE Pair<V> normalised(Pair<V> x) {
  return exact_sum(x.high, x.low);
}

template <class V>
SAMEBITS_INLINE Pair<V> negate_pair(Pair<V> x) {
  return {negate(x.high), negate(x.low)};
}

template <class Mask, class V>
SAMEBITS_INLINE Pair<V> select_pair(Mask condition, Pair<V> yes, Pair<V> no) {
  return {select(condition, yes.high, no.high), select(condition, yes.low, no.low)};
}

template <class V>
SAMEBITS_INLINE Pair<V> add_pairs(Pair<V> a, Pair<V> b) {
  const Pair<V> head = exact_sum_of_any(a.high, b.high);
  return {head.high, head.low + (a.low + b.low)};
}

/// The same in fewer steps, where `exact_sum` suits the high parts.
template <class V>
SAMEBITS_INLINE Pair<V> add_smaller(Pair<V> a, Pair<V> b) {
  const Pair<V> head = exact_sum(a.high, b.high);
  return {head.high, head.low + (a.low + b.low)};
}

template <class V>
SAMEBITS_INLINE Pair<V> multiply_pairs(Pair<V> a, Pair<V> b) {
  const Pair<V> head = exact_product(a.high, b.high);
  return {head.high, fma(a.high, b.low, fma(a.low, b.high, head.low))};
}

template <class V>
SAMEBITS_INLINE Pair<V> multiply_pair(Pair<V> a, V b) {
  const Pair<V> head = exact_product(a.high, b);
  return {head.high, fma(a.low, b, head.low)};
}

/// `below` is normalised.
template <class V>
SAMEBITS_INLINE Pair<V> divide_pairs(Pair<V> above, Pair<V> below) {
  const V quotient = above.high / below.high;
  const V minus = negate(quotient);
  const V remainder = fma(minus, below.low, fma(minus, below.high, above.high) + above.low);
  return {quotient, remainder / below.high};
}

/// 1 / x, by one division. `x` is normalised.
template <class V>
SAMEBITS_INLINE Pair<V> invert_pair(Pair<V> x) {
  const V inverse = splat<V>(1) / x.high;
  const V minus = negate(inverse);
  return {inverse, fma(minus, x.low, fma(minus, x.high, splat<V>(1))) * inverse};
}

/// Its total, by one division. A step of long division corrects the quotient for its rounding and
/// for the low parts.
template <class V>
[[gnu::always_inline]] SAMEBITS_INLINE V divide(Pair<V> above, Pair<V> below) {
  const V inverse = splat<V>(1) / below.high;
  const V quotient = above.high * inverse;
  const V minus = negate(quotient);
  const V remainder = fma(minus, below.low, fma(minus, below.high, above.high) + above.low);
  return fma(remainder, inverse, quotient);
}

/// `x` is normalised.
template <class V>
SAMEBITS_INLINE Pair<V> sqrt_pair(Pair<V> x) {
  const V root = sqrt(x.high);
  const V remainder = fma(negate(root), root, x.high) + x.low;
  return {root, select(root == splat<V>(0), root, remainder / (root + root))};
}

/// x^2 + addend, normalised.
template <class V>
SAMEBITS_INLINE Pair<V> square_plus(V x, Lane<V> addend) {
  return normalised(add_pairs(exact_product(x, x), pair_of(splat<V>(addend))));
}

/// t + t^3 (third + t^2 rest), given t^2.
template <class V>
[[gnu::always_inline]] SAMEBITS_INLINE Pair<V> odd_series(Pair<V> t, Pair<V> square, Pair<V> third,
                                                          V rest) {
  const Pair<V> factor = exact_sum(third.high, fma(square.high, rest, third.low));
  return add_smaller(t, multiply_pairs(multiply_pairs(square, t), factor));
}

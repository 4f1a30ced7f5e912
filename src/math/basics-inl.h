// Signs, rounding, powers of two and polynomials.

template <class V>
using Limits = std::numeric_limits<Lane<V>>;

/// std::array's constructor would be compiled for another instruction set than that of its vectors.
template <class V, int kCount>
using Registers = V[kCount];  // NOLINT(modernize-avoid-c-arrays)

template <class V>
SAMEBITS_INLINE V negate(V x) {
  return from_bits<V>(to_bits(x) ^ to_bits(splat<V>(-0.0F)));
}

template <class V>
SAMEBITS_INLINE V abs(V x) {
  return from_bits<V>(to_bits(x) ^ (to_bits(x) & to_bits(splat<V>(-0.0F))));
}

template <class V>
SAMEBITS_INLINE V if_nan(V x, V yes, V no) {
  return select(x == x, no, yes);  // NOLINT(misc-redundant-expression)
}

/// A NaN wins, and +0 is above -0. So the maximum of many numbers does not depend on their order.
template <class V>
SAMEBITS_INLINE V maximum(V a, V b) {
  const V larger = select(a <= b, b, a);
  return if_nan(b, b, select(a == b, from_bits<V>(to_bits(a) & to_bits(b)), larger));
}

/// Horner's rule on the even and the odd powers, as two chains that overlap in time.
template <const auto& kCoefficients, class V>
SAMEBITS_INLINE V polynomial(V x) {
  constexpr auto coefficients = kCoefficients;  // A GPU cannot refer to the host's array.
  constexpr std::size_t kTerms = coefficients.size();
  const V square = x * x;
  Registers<V, 2> chain;
  chain[(kTerms - 1) % 2] = splat<V>(coefficients[kTerms - 1]);
  chain[kTerms % 2] = splat<V>(coefficients[kTerms - 2]);
  SAMEBITS_UNROLL(32)
  for (std::size_t i = kTerms - 2; i > 0; --i) {
    chain[(i - 1) % 2] = fma(chain[(i - 1) % 2], square, splat<V>(coefficients[i - 1]));
  }
  return fma(chain[1], x, chain[0]);
}

/// Adding this to a small number rounds it to a whole one, which lands in the lowest bits.
template <class V>
SAMEBITS_INLINE V rounding_shift() {
  return splat<V>(Lane<V>{1.5F} / Limits<V>::epsilon());
}

/// x * factor, rounded to the nearest whole number.
template <class V>
SAMEBITS_INLINE V round_product(V x, Lane<V> factor) {
  return fma(x, splat<V>(factor), rounding_shift<V>()) - rounding_shift<V>();
}

/// 2^k for a whole k among the normal exponents.
template <class V>
SAMEBITS_INLINE V power_of_two(V k) {
  using C = Constants<Lane<V>>;
  const V biased = k + (rounding_shift<V>() + splat<V>(C::kExponentBias));
  return from_bits<V>(shift_left<C::kFractionBits>(to_bits(biased)));
}

/// x * 2^k for a whole k of up to twice the largest exponent. One factor alone could overflow.
template <class V>
SAMEBITS_INLINE V times_power_of_two(V x, V k) {
  const V half = round_product(k, 0.5F);
  return (x * power_of_two(half)) * power_of_two(k - half);
}

/// `x`, negated where `sign` has its sign bit set.
template <class V>
SAMEBITS_INLINE V flip_sign(V x, V sign) {
  return from_bits<V>(to_bits(x) ^ (to_bits(sign) & to_bits(splat<V>(-0.0F))));
}

// A NaN passes through these two.
template <class V>
SAMEBITS_INLINE V at_least(V x, Lane<V> least) {
  return select(x < splat<V>(least), splat<V>(least), x);
}

template <class V>
SAMEBITS_INLINE V at_most(V x, Lane<V> most) {
  return select(splat<V>(most) < x, splat<V>(most), x);
}

/// To the nearest whole number, and from a tie to the even one.
template <class V>
SAMEBITS_INLINE V round(V x) {
  const V size = abs(x);
  const V whole = splat<V>(1 / Limits<V>::epsilon());  // From here on, every number is.
  return flip_sign(select(size < whole, (size + whole) - whole, size), x);
}

/// An odd function with a slope of 1 at 0, from its value at |x|. Where x^2 / 3 is below a quarter
/// of an ulp, x itself is the nearest number.
template <class V>
SAMEBITS_INLINE V odd_function(V x, V at_size) {
  return select(x * x < splat<V>(Limits<V>::epsilon() / 2), x, flip_sign(at_size, x));
}

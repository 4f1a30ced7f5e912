// C's fmod. Every step is exact, so the result is too.

/// Long division, whose digits are nearly as long as a number.
template <class V>
SAMEBITS_INLINE V remainder(V x, V y) {
  constexpr int kDigitBits = Constants<Lane<V>>::kFractionBits - 4;
  const V zero = splat<V>(0);
  const V nan = splat<V>(Limits<V>::quiet_NaN());
  const V divisor = abs(y);
  const V reach = divisor * splat<V>(std::uint64_t{1} << kDigitBits);
  V rest =
      select(zero < divisor, select(abs(x) < splat<V>(Limits<V>::infinity()), abs(x), nan), nan);
  while (any<V>(divisor <= rest)) {
    V step = divisor;
    // Where the quotient is longer than a digit, a power of two times the divisor stands in.
    if (const auto far = reach < rest; any<V>(far)) {
      const V exponent = binade_of_any(rest).exponent - splat<V>(kDigitBits - 1);
      const V mantissa = splat<V>(1) + binade_of_any(divisor).fraction;
      step = select(far, times_power_of_two(mantissa, exponent), divisor);
    }
    const V left = fma(negate(round(rest / step)), step, rest);
    rest = select(divisor <= rest, select(left < zero, left + step, left), rest);
  }
  return flip_sign(rest, x);
}

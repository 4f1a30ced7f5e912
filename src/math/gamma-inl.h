// lgamma and its first two derivatives. Their branches only save time.

/// The sine and cosine of pi r, where r is x less the nearest whole number, which is exact.
template <class V>
[[gnu::noinline]] SAMEBITS_DEVICE SineAndCosine<V> half_turn_sine_and_cosine(V x) {
  const V r = x - round(x);
  const auto steep = splat<V>(0.25F) < abs(r);
  const V reduced = select(steep, splat<V>(0.5F) - abs(r), abs(r));
  const auto [sine, cosine] = sine_and_cosine(
      normalised(multiply_pair(pair_of<V, Constants<Lane<V>>::kHalfPi>(2), reduced)));
  const Pair<V> size = normalised(select_pair(steep, cosine, sine));
  return {{flip_sign(size.high, r), flip_sign(size.low, r)},
          normalised(select_pair(steep, sine, cosine))};
}

/// Where the reflection formulas serve. Nearer to 0, the pole is all of a result.
template <class V>
SAMEBITS_INLINE auto is_reflected(V x) {
  return x < splat<V>(-Limits<V>::epsilon() / 4);
}

/// lgamma(x) for x >= 2.5, by Stirling's formula. `logarithm` is normalised.
template <class V>
[[gnu::always_inline]] SAMEBITS_INLINE Pair<V> stirling(V x, Pair<V> logarithm, V inverse) {
  using S = SpecialConstants<Lane<V>>;
  const Pair<V> product = multiply_pairs<V>(exact_sum(x, splat<V>(-0.5F)),
                                            {logarithm.high - splat<V>(1), logarithm.low});
  const Pair<V> head = add_pairs(product, pair_of<V, S::kStirling>());
  return {head.high, fma(inverse, polynomial<S::kLgammaFar>(inverse * inverse), head.low)};
}

/// lgamma(2 + z) for |z| <= 1/2.
template <class V>
[[gnu::always_inline]] SAMEBITS_INLINE Pair<V> lgamma_near_two(V z) {
  using S = SpecialConstants<Lane<V>>;
  const Pair<V> curve = pair_of<V, S::kLgammaCurve>();
  const Pair<V> rest = exact_sum(curve.high, fma(z, polynomial<S::kLgammaNear>(z), curve.low));
  return multiply_pair(add_smaller(pair_of<V, S::kLgammaSlope>(), multiply_pair(rest, z)), z);
}

/// For a positive finite x. Below 2.5, Gamma(x) is Gamma(2 + z) over x (x + 1), x or 1. So every
/// lane takes one logarithm, and both parts vanish at the zeros.
template <class V>
[[gnu::always_inline]] SAMEBITS_INLINE Pair<V> lgamma_of_positive(V x) {
  const V zero = splat<V>(0);
  const V one = splat<V>(1);
  const auto is_small = x < splat<V>(2.5F);
  const V whole = round_product(at_most(x, 2.5F), 1);
  const V rising = fma(x, x, x);
  const Pair<V> argument = select_pair(whole == zero, Pair<V>{rising, fma(x, x, x - rising)},
                                       pair_of(select(is_small, select(whole == one, x, one), x)));
  const V inverse = one / at_least(argument.high, Limits<V>::epsilon());
  const Binade<V> parts = binade_of_any(argument.high);
  const Pair<V> logarithm =
      normalised(log_from_parts(parts.exponent, parts.fraction, argument.low * inverse));
  const Pair<V> large = all<V>(is_small) ? logarithm : stirling(x, logarithm, inverse);
  if (!any<V>(is_small)) return large;
  return select_pair(is_small, add_pairs(lgamma_near_two(x - whole), negate_pair(logarithm)),
                     large);
}

/// log(pi / |x sin(pi x)|) - lgamma(-x), given the last.
template <class V>
[[gnu::noinline]] SAMEBITS_DEVICE V reflected_lgamma(V x, Pair<V> mirrored) {
  const Pair<V> sine = half_turn_sine_and_cosine(x).sine;
  const Pair<V> product = multiply_pair(sine, flip_sign(abs(x), sine.high));
  const Pair<V> ratio = divide_pairs(pair_of<V, Constants<Lane<V>>::kHalfPi>(2), product);
  const Binade<V> parts = binade(ratio.high);
  const Pair<V> logarithm = log_from_parts(parts.exponent, parts.fraction, ratio.low / ratio.high);
  return select(round(x) == x, splat<V>(Limits<V>::infinity()),
                total(add_pairs(normalised(logarithm), negate_pair(normalised(mirrored)))));
}

template <class V>
SAMEBITS_INLINE V lgamma(V x) {
  const V infinity = splat<V>(Limits<V>::infinity());
  const Pair<V> at_size = lgamma_of_positive(abs(x));
  // Only an overflow makes a NaN of a number.
  V result = total(at_size);
  result = if_nan(x, x, select(x == splat<V>(0), infinity, if_nan(result, infinity, result)));
  const auto reflected = is_reflected(x);
  return any<V>(reflected) ? select(reflected, reflected_lgamma(x, at_size), result) : result;
}

/// For x that is not reflected. From 1 to 2 it is a multiple of the distance from its root, below 1
/// it is digamma(x + 1) - 1 / x, and from 2 on it has the form of its asymptotic series.
template <class V>
[[gnu::always_inline]] SAMEBITS_INLINE V digamma_of_positive(V x) {
  using S = SpecialConstants<Lane<V>>;
  const V one = splat<V>(1);
  const V inverse = one / x;
  const auto is_small = x < splat<V>(2);
  V result = x;
  if (!all<V>(is_small)) {
    const Binade<V> parts = binade(x);
    const Pair<V> logarithm = log_from_parts(parts.exponent, parts.fraction, splat<V>(0));
    const V series = fma(inverse, polynomial<S::kDigammaFar>(inverse * inverse), splat<V>(-0.5F));
    result = select(x < splat<V>(Limits<V>::infinity()),
                    logarithm.high + fma(inverse, series, logarithm.low), x);
  }
  if (!any<V>(is_small)) return result;
  const Pair<V> root = pair_of<V, S::kDigammaRoot>();
  const auto is_shifted = x < one;
  const V distance = x - select(is_shifted, root.high - one, root.high);
  const V d = distance - root.low;
  const V rest = fma(d, polynomial<S::kDigammaNear>(d), negate(root.low));
  const Pair<V> head = exact_sum(negate(inverse), distance);
  const V tail = fma(fma(inverse, x, negate(one)), inverse, head.low) + rest;
  const V shifted = if_nan(tail, head.high, head.high + tail);  // At the pole, the tail is NaN.
  return select(is_small, select(is_shifted, shifted, distance + rest), result);
}

/// digamma(1 - x) - pi cot(pi x), given the first. It is NaN at the poles.
template <class V>
[[gnu::noinline]] SAMEBITS_DEVICE V reflected_digamma(V x, V mirrored) {
  const auto [sine, cosine] = half_turn_sine_and_cosine(x);
  const Pair<V> term =
      divide_pairs(multiply_pairs(cosine, pair_of<V, Constants<Lane<V>>::kHalfPi>(-2)), sine);
  return total(add_pairs(term, pair_of(mirrored)));
}

template <class V>
SAMEBITS_INLINE V digamma(V x) {
  const auto reflected = is_reflected(x);
  const V result = digamma_of_positive(select(reflected, splat<V>(1) - x, x));
  return any<V>(reflected) ? select(reflected, reflected_digamma(x, result), result) : result;
}

/// For a positive x. Below 2 it is 1 / x^2 + 1 / (x + 1)^2 + trigamma(x + 2), and from 2 on it has
/// the form of its asymptotic series.
template <class V>
SAMEBITS_INLINE V trigamma_of_positive(V x) {
  using S = SpecialConstants<Lane<V>>;
  const V one = splat<V>(1);
  const auto is_small = x < splat<V>(2);
  const auto [t, t_low] = invert_pair(select_pair(is_small, exact_sum(splat<V>(2), x), pair_of(x)));
  const V series = fma(t, polynomial<S::kTrigammaFar>(t * t), splat<V>(0.5F));
  Pair<V> sum = {t, fma(t * t, series, fma(t, t_low, t_low))};
  if (any<V>(is_small)) {
    const Pair<V> first = invert_pair(pair_of(x));
    const Pair<V> second = invert_pair(exact_sum(one, x));
    const Pair<V> both = add_smaller(multiply_pairs(first, first), multiply_pairs(second, second));
    sum = select_pair(is_small, add_pairs(both, sum), sum);
  }
  return if_nan(sum.low, sum.high, total(sum));  // An infinity makes a NaN of the low part.
}

// Two vectors as one, with the shim of the elementary functions. Such a function is one long chain,
// longer than a processor looks ahead, and two chains step by step keep it busy.

template <class V>
struct Twin {
  using Half = V;
  V low, high;

  // An implicit constructor would not be compiled for the instruction set.
  HWY_INLINE Twin() {}  // NOLINT(modernize-use-equals-default)
  HWY_INLINE Twin(V first, V second) : low(first), high(second) {}
};

template <class V>
struct LaneOf<Twin<V>> : LaneOf<V> {};

template <class V>
HWY_INLINE Twin<V> twin(V low, V high) {
  return {low, high};
}

#define SAMEBITS_TWIN_OPERATOR(symbol)                     \
  template <class V>                                       \
  HWY_INLINE auto operator symbol(Twin<V> a, Twin<V> b) {  \
    return twin(a.low symbol b.low, a.high symbol b.high); \
  }
SAMEBITS_TWIN_OPERATOR(+)
SAMEBITS_TWIN_OPERATOR(-)
SAMEBITS_TWIN_OPERATOR(*)
SAMEBITS_TWIN_OPERATOR(/)
SAMEBITS_TWIN_OPERATOR(&)
SAMEBITS_TWIN_OPERATOR(^)
SAMEBITS_TWIN_OPERATOR(<)
SAMEBITS_TWIN_OPERATOR(<=)
SAMEBITS_TWIN_OPERATOR(==)
#undef SAMEBITS_TWIN_OPERATOR

template <IsTwin V>
HWY_INLINE V splat(Lane<V> value) {
  const auto half = splat<typename V::Half>(value);
  return {half, half};
}

template <class V>
HWY_INLINE Twin<V> fma(Twin<V> a, Twin<V> b, Twin<V> c) {
  return {fma(a.low, b.low, c.low), fma(a.high, b.high, c.high)};
}

template <class V>
HWY_INLINE Twin<V> sqrt(Twin<V> a) {
  return {sqrt(a.low), sqrt(a.high)};
}

template <class Mask, class V>
HWY_INLINE Twin<V> select(Twin<Mask> condition, Twin<V> yes, Twin<V> no) {
  return {select(condition.low, yes.low, no.low), select(condition.high, yes.high, no.high)};
}

template <IsTwin V, class Mask>
HWY_INLINE bool any(Mask condition) {
  return any<typename V::Half>(hn::Or(condition.low, condition.high));
}

template <IsTwin V, class Mask>
HWY_INLINE bool all(Mask condition) {
  return all<typename V::Half>(hn::And(condition.low, condition.high));
}

template <class V>
HWY_INLINE auto to_bits(Twin<V> value) {
  return twin(to_bits(value.low), to_bits(value.high));
}

template <IsTwin V, class Bits>
HWY_INLINE V from_bits(Bits bits) {
  return {from_bits<typename V::Half>(bits.low), from_bits<typename V::Half>(bits.high)};
}

template <int kPlaces, class Bits>
HWY_INLINE Twin<Bits> shift_left(Twin<Bits> bits) {
  return {shift_left<kPlaces>(bits.low), shift_left<kPlaces>(bits.high)};
}

template <int kPlaces, class Bits>
HWY_INLINE Twin<Bits> shift_right(Twin<Bits> bits) {
  return {shift_right<kPlaces>(bits.low), shift_right<kPlaces>(bits.high)};
}

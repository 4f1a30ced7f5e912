// What each element-wise primitive computes, for every back end. Include this file inside a
// namespace that holds a shim and math/elementary-inl.h.

/// Operands past the primitive's arity are ignored.
template <Op kOp, class V>
[[gnu::always_inline]] SAMEBITS_INLINE V apply(V a, [[maybe_unused]] V b, [[maybe_unused]] V c) {
  if constexpr (kOp == Op::copy) return a;
  if constexpr (kOp == Op::canonical) return if_nan(a, splat<V>(Limits<V>::quiet_NaN()), a);
  if constexpr (kOp == Op::negate) return negate(a);
  if constexpr (kOp == Op::abs) return abs(a);
  if constexpr (kOp == Op::sqrt) return sqrt(a);
  if constexpr (kOp == Op::exp) return exp(a);
  if constexpr (kOp == Op::log) return log(a);
  if constexpr (kOp == Op::log1p) return log1p(a);
  if constexpr (kOp == Op::tanh) return tanh(a);
  if constexpr (kOp == Op::sigmoid) return sigmoid(a);
  if constexpr (kOp == Op::softplus) return softplus(a);
  if constexpr (kOp == Op::expm1) return expm1(a);
  if constexpr (kOp == Op::log2) return log2(a);
  if constexpr (kOp == Op::log10) return log10(a);
  if constexpr (kOp == Op::sin) return sin(a);
  if constexpr (kOp == Op::cos) return cos(a);
  if constexpr (kOp == Op::tan) return tan(a);
  if constexpr (kOp == Op::asin) return asin(a);
  if constexpr (kOp == Op::acos) return acos(a);
  if constexpr (kOp == Op::sinh) return sinh(a);
  if constexpr (kOp == Op::cosh) return cosh(a);
  if constexpr (kOp == Op::asinh) return asinh(a);
  if constexpr (kOp == Op::acosh) return acosh(a);
  if constexpr (kOp == Op::atanh) return atanh(a);
  if constexpr (kOp == Op::round) return round(a);
  if constexpr (kOp == Op::rsqrt) return rsqrt(a);
  if constexpr (kOp == Op::cbrt) return cbrt(a);
  if constexpr (kOp == Op::erf) return erf(a);
  if constexpr (kOp == Op::erfc) return erfc(a);
  if constexpr (kOp == Op::erfinv) return erfinv(a);
  if constexpr (kOp == Op::lgamma) return lgamma(a);
  if constexpr (kOp == Op::digamma) return digamma(a);
  if constexpr (kOp == Op::polygamma) return polygamma(a, b);
  if constexpr (kOp == Op::zeta) return zeta(a, b);
  if constexpr (kOp == Op::remainder) return remainder(a, b);
  if constexpr (kOp == Op::add) return a + b;
  if constexpr (kOp == Op::subtract) return a - b;
  if constexpr (kOp == Op::multiply) return a * b;
  if constexpr (kOp == Op::divide) return a / b;
  if constexpr (kOp == Op::maximum) return maximum(a, b);
  if constexpr (kOp == Op::pow) return pow(a, b);
  if constexpr (kOp == Op::atan2) return atan2(a, b);
  if constexpr (kOp == Op::hypot) return hypot(a, b);
  if constexpr (kOp == Op::less) return select(a < b, splat<V>(1), splat<V>(0));
  if constexpr (kOp == Op::equal) return select(a == b, splat<V>(1), splat<V>(0));
  if constexpr (kOp == Op::fma) return fma(a, b, c);
  if constexpr (kOp == Op::where) return select(a == splat<V>(0), c, b);
}

/// What every lane of a reduction starts from.
template <Op kOp, class T>
inline constexpr T kLaneStart = kOp == Op::max ? -std::numeric_limits<T>::infinity() : T{0};

/// A lane of a reduction after one more term. Only `dot` has a second operand.
template <Op kOp, class V>
[[gnu::always_inline]] SAMEBITS_INLINE V accumulate(V lane, V a, [[maybe_unused]] V b) {
  if constexpr (kOp == Op::dot) return fma(a, b, lane);
  return apply<merge_op(kOp)>(lane, a, a);
}

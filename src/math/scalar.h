// The elementary functions on plain numbers. The shim below is all that they ask of a number type;
// a vector or device type supplies the same names.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <type_traits>

#include "math/constants.h"
#include "math/device.h"
#include "math/special_constants.h"

namespace samebits::detail::scalar {

/// The type of one lane of `V`.
template <class V>
using Lane = std::type_identity_t<V>;

template <class V>
SAMEBITS_DEVICE V splat(Lane<V> value) {
  return value;
}

// IEEE-754 defines these two exactly, so every C library gives the same result.
template <class V>
SAMEBITS_DEVICE V fma(V a, V b, V c) {
  return std::fma(a, b, c);
}

template <class V>
SAMEBITS_DEVICE V sqrt(V a) {
  return std::sqrt(a);
}

template <class V>
SAMEBITS_DEVICE V select(bool condition, V yes, V no) {
  return condition ? yes : no;
}

/// Whether the condition holds in some lane.
template <class V>
SAMEBITS_DEVICE bool any(bool condition) {
  return condition;
}

template <class V>
SAMEBITS_DEVICE bool all(bool condition) {
  return condition;
}

template <class V>
SAMEBITS_DEVICE auto to_bits(V value) {
  return std::bit_cast<typename Constants<V>::Bits>(value);
}

template <class V, class Bits>
SAMEBITS_DEVICE V from_bits(Bits bits) {
  return std::bit_cast<V>(bits);
}

template <int kPlaces, class Bits>
SAMEBITS_DEVICE Bits shift_left(Bits bits) {
  return bits << kPlaces;
}

template <int kPlaces, class Bits>
SAMEBITS_DEVICE Bits shift_right(Bits bits) {
  return bits >> kPlaces;
}

#include "math/elementary-inl.h"

}  // namespace samebits::detail::scalar

// Compiles the file that SAMEBITS_KERNELS names once for each instruction set, and once more with
// one lane. Highway includes this file again for each, so it has no guard.
#include "backends/cpu/prelude.h"
#include "math/scalar.h"

// Highway leaves out every target below the one that the compiler's flags imply. With -march=native
// that may be one for which there are no kernels here, so it is told of no such flags.
#define HWY_BASELINE_TARGETS (HWY_BASELINE_SCALAR | (HWY_BASELINE_NEON & HWY_NEON))

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/targets.h"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

// Only targets with a true FMA and with vectors of a known size: elsewhere MulAdd rounds twice, or
// vectors cannot be put in arrays.
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON
HWY_BEFORE_NAMESPACE();
namespace samebits::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Vector = hn::Vec<hn::ScalableTag<T>>;

/// Two vectors can stand for one: see twins-inl.h.
template <class V>
concept IsTwin = requires { typename V::Half; };
template <class V>
concept IsSingle = !IsTwin<V>;

template <class V>
struct LaneOf {
  using Type = hn::TFromV<V>;
};

template <class V>
using Lane = typename LaneOf<V>::Type;

constexpr int kRegisters = HWY_TARGET == HWY_AVX2 ? 16 : 32;

template <class T>
HWY_INLINE Vector<T> load(const T* from) {
  return hn::LoadU(hn::ScalableTag<T>(), from);
}

template <class T>
HWY_INLINE void store(Vector<T> vector, T* to) {
  hn::StoreU(vector, hn::ScalableTag<T>(), to);
}

template <IsSingle V>
HWY_INLINE V splat(Lane<V> value) {
  return hn::Set(hn::DFromV<V>(), value);
}

template <class V>
HWY_INLINE V fma(V a, V b, V c) {
  return hn::MulAdd(a, b, c);
}

template <class V>
HWY_INLINE V sqrt(V a) {
  return hn::Sqrt(a);
}

template <class Mask, class V>
HWY_INLINE V select(Mask condition, V yes, V no) {
  return hn::IfThenElse(condition, yes, no);
}

template <IsSingle V, class Mask>
HWY_INLINE bool any(Mask condition) {
  return !hn::AllFalse(hn::DFromV<V>(), condition);
}

template <IsSingle V, class Mask>
HWY_INLINE bool all(Mask condition) {
  return hn::AllTrue(hn::DFromV<V>(), condition);
}

template <class V>
HWY_INLINE auto to_bits(V value) {
  return hn::BitCast(hn::RebindToUnsigned<hn::DFromV<V>>(), value);
}

template <IsSingle V, class Bits>
HWY_INLINE V from_bits(Bits bits) {
  return hn::BitCast(hn::DFromV<V>(), bits);
}

template <int kPlaces, class Bits>
HWY_INLINE Bits shift_left(Bits bits) {
  return hn::ShiftLeft<kPlaces>(bits);
}

template <int kPlaces, class Bits>
HWY_INLINE Bits shift_right(Bits bits) {
  return hn::ShiftRight<kPlaces>(bits);
}

/// `a`, with lane `kLane` from `b`. Highway has no blend by a constant mask.
template <int kLane, class V, int... kLanes>
HWY_INLINE V splice(V a, V b, std::integer_sequence<int, kLanes...> /*lanes*/) {
  return V(__builtin_shufflevector(a.raw, b.raw,
                                   (kLanes + (kLanes == kLane ? sizeof...(kLanes) : 0))...));
}

template <int kLane, class V>
HWY_INLINE V splice(V a, V b) {
  // This hides where `b` came from. g++ would load its lanes again one by one, to save a blend.
#if HWY_ARCH_X86
  asm("" : "+v"(b.raw));
#endif
  return splice<kLane>(a, b, std::make_integer_sequence<int, sizeof(V) / sizeof(Lane<V>)>());
}

/// Two `Lanes` side by side. This inserts from memory, where g++ would load and then shuffle.
template <class Whole, class Half>
HWY_INLINE Whole join(const Half& lower, const Half& upper) {
  using T = std::remove_cvref_t<decltype(lower.all[0])>;
  using Part = hn::Vec<hn::FixedTag<T, sizeof(Half) / sizeof(T)>>;
  const hn::FixedTag<T, sizeof(Whole) / sizeof(T)> whole;
  return {hn::Combine(whole, Part{upper.all}, Part{lower.all}).raw};
}

#include "backends/cpu/compress-inl.h"
#include "backends/cpu/twins-inl.h"
// The elementary functions take either.
#include "math/elementary-inl.h"
// The kernels build on the elementary functions.
#include "backends/cpu/common-inl.h"
// And each family on what is common.
#include SAMEBITS_KERNELS

}  // namespace samebits::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace samebits::detail::scalar::one_lane {

template <class T>
using Vector = T;

constexpr int kRegisters = 16;

template <class T>
T load(const T* from) {
  return *from;
}

template <class T>
void store(T value, T* to) {
  *to = value;
}

template <int kLane, class T>
T splice(T a, T b) {
  return kLane == 0 ? b : a;
}

#include "backends/cpu/common-inl.h"
// Each family builds on what is common.
#include SAMEBITS_KERNELS

}  // namespace samebits::detail::scalar::one_lane
#endif

// Compiles the kernels once for each instruction set, and finds those that the processor has.
#include "backends/cpu/cpu.h"
#include "backends/cpu/prelude.h"

// Highway leaves out every target below the one that the compiler's flags imply. With -march=native
// that may be one for which there are no kernels here, so it is told of no such flags.
#define HWY_BASELINE_TARGETS (HWY_BASELINE_SCALAR | (HWY_BASELINE_NEON & HWY_NEON))

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/highway.cc"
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

template <class V>
using Lane = hn::TFromV<V>;

constexpr int kRegisters = HWY_TARGET == HWY_AVX2 ? 16 : 32;

template <class T>
HWY_INLINE Vector<T> load(const T* from) {
  return hn::LoadU(hn::ScalableTag<T>(), from);
}

template <class T>
HWY_INLINE void store(Vector<T> vector, T* to) {
  hn::StoreU(vector, hn::ScalableTag<T>(), to);
}

template <class V>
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

template <class V, class Mask>
HWY_INLINE bool any(Mask condition) {
  return !hn::AllFalse(hn::DFromV<V>(), condition);
}

template <class V, class Mask>
HWY_INLINE bool all(Mask condition) {
  return hn::AllTrue(hn::DFromV<V>(), condition);
}

template <class V>
HWY_INLINE auto to_bits(V value) {
  return hn::BitCast(hn::RebindToUnsigned<hn::DFromV<V>>(), value);
}

template <class V, class Bits>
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

#include "math/elementary-inl.h"
// The kernels build on the elementary functions.
#include "backends/cpu/kernels-inl.h"

}  // namespace samebits::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace samebits::detail {

// The compiler is asked about the processor, since Highway's own answer needs its shared library,
// which in version 1.0 spends 5 ms on calibrating a timer whenever it is loaded.
std::vector<KernelSet> cpu_kernels() {
  std::vector<KernelSet> sets;
#if HWY_ARCH_X86
  __builtin_cpu_init();
#endif
#if HWY_TARGETS & HWY_AVX3
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512cd")) {
    sets.push_back(N_AVX3::kernel_set("avx512"));
  }
#endif
#if HWY_TARGETS & HWY_AVX2
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")) {
    sets.push_back(N_AVX2::kernel_set("avx2"));
  }
#endif
#if HWY_TARGETS & HWY_NEON
  sets.push_back(N_NEON::kernel_set("neon"));  // Every AArch64 processor has it.
#endif
  sets.push_back(scalar_kernels());
  return sets;
}

}  // namespace samebits::detail
#endif

#include <bit>
#include <functional>

#include "backends/cpu/integer_prelude.h"
#include "backends/cpu/matrix_prelude.h"
#include "backends/cpu/prelude.h"
#include "backends/scalar_elementwise.h"
#include "tests/conformance/conformance.h"

namespace samebits::detail {
namespace wide {
namespace {

constexpr int kRegisters = 32;

template <class V>
using Lane = typename V::value_type;

template <class T, std::size_t kCount>
struct Array {
  using value_type = T;
  std::array<T, kCount> lane;
};

template <class T>
using Vector = Array<T, 64 / sizeof(T)>;

// Not inlined: thousands of copies of these loops would take minutes to compile.
template <class Function, class... T, std::size_t kCount>
[[gnu::noinline]] auto each(Function function, const Array<T, kCount>&... operands) {
  Array<decltype(function(operands.lane[0]...)), kCount> result{};
  for (std::size_t i = 0; i < kCount; ++i) result.lane[i] = function(operands.lane[i]...);
  return result;
}

#define SAMEBITS_LANE_OPERATOR(symbol, functor)                                   \
  template <class T, std::size_t kCount>                                          \
  auto operator symbol(const Array<T, kCount>& a, const Array<T, kCount>& b) {    \
    return each(std::functor<>(), a, b); /* NOLINT(bugprone-macro-parentheses) */ \
  }
SAMEBITS_LANE_OPERATOR(+, plus)
SAMEBITS_LANE_OPERATOR(-, minus)
SAMEBITS_LANE_OPERATOR(*, multiplies)
SAMEBITS_LANE_OPERATOR(/, divides)
SAMEBITS_LANE_OPERATOR(&, bit_and)
SAMEBITS_LANE_OPERATOR(^, bit_xor)
SAMEBITS_LANE_OPERATOR(<, less)
SAMEBITS_LANE_OPERATOR(<=, less_equal)
SAMEBITS_LANE_OPERATOR(==, equal_to)

template <class T>
Vector<T> load(const T* from) {
  Vector<T> vector;
  std::copy_n(from, vector.lane.size(), vector.lane.begin());
  return vector;
}

template <class T>
void store(const Vector<T>& vector, T* to) {
  std::ranges::copy(vector.lane, to);
}

template <class V>
V splat(Lane<V> value) {
  V vector;
  vector.lane.fill(value);
  return vector;
}

template <class V>
V fma(const V& a, const V& b, const V& c) {
  return each([](auto x, auto y, auto z) { return std::fma(x, y, z); }, a, b, c);
}

template <class V>
V sqrt(const V& a) {
  return each([](auto x) { return std::sqrt(x); }, a);
}

template <class Mask, class V>
V select(const Mask& mask, const V& yes, const V& no) {
  return each([](bool condition, auto x, auto y) { return condition ? x : y; }, mask, yes, no);
}

template <class V, class Mask>
bool any(const Mask& mask) {
  return std::ranges::count(mask.lane, true) > 0;
}

template <class V, class Mask>
bool all(const Mask& mask) {
  return std::ranges::count(mask.lane, false) == 0;
}

template <class V>
auto to_bits(const V& value) {
  return std::bit_cast<Vector<typename Constants<Lane<V>>::Bits>>(value);
}

template <class V, class Bits>
V from_bits(const Bits& bits) {
  return std::bit_cast<V>(bits);
}

template <int kPlaces, class Bits>
Bits shift_left(const Bits& bits) {
  return each([](auto x) { return x << kPlaces; }, bits);
}

template <int kPlaces, class Bits>
Bits shift_right(const Bits& bits) {
  return each([](auto x) { return x >> kPlaces; }, bits);
}

template <int kLane, class V>
V splice(V a, const V& b) {
  a.lane[kLane] = b.lane[kLane];
  return a;
}

template <class Whole, class Half>
Whole join(const Half& lower, const Half& upper) {
  return std::bit_cast<Whole>(std::array{lower, upper});
}

#include "math/elementary-inl.h"
// The kernels build on the elementary functions.
#include "backends/cpu/common-inl.h"
// Each family builds on what is common.
#include "backends/cpu/families/factors-inl.h"
#include "backends/cpu/families/integers-inl.h"
#include "backends/cpu/families/maps-inl.h"
#include "backends/cpu/families/products-inl.h"
#include "backends/cpu/families/sequences-inl.h"
#include "backends/cpu/families/sums-inl.h"
#include "backends/cpu/kernel_set-inl.h"

}  // namespace
}  // namespace wide

KernelSet wide_kernels() {
  KernelSet set = wide::kernel_set("emulated 64-byte vectors");
  set.generates_code = host_backends().front()->isa().starts_with("avx");
  return set;
}

}  // namespace samebits::detail

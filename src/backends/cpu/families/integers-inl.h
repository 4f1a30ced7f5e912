// Element-wise instructions on integers, and conversions.

// clang-format off
#include "backends/cpu/integer_map-inl.h"
#include "backends/cpu/convert-inl.h"
// clang-format on

// NOLINTNEXTLINE(misc-definitions-in-headers): one source includes it.
void add_integers(KernelSet& set) {
  set.for_all_types([]<class T>(T, TypedKernels& kernels) {
    kernels[Kind::convert].prepare = prepare_conversion<T>;
    if constexpr (std::is_integral_v<T>) {
      kernels[Kind::map] = {map<BitsOf<T>>, prepare_integer_map<ByteIfBool<T>>};
      kernels.merge = merge_integers<ByteIfBool<T>>;
    }
  });
}

#include "math/scalar.h"

#include "backends/cpu/cpu.h"
#include "backends/cpu/prelude.h"

namespace samebits::detail {
namespace scalar {
namespace {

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

#include "backends/cpu/kernels-inl.h"

}  // namespace
}  // namespace scalar

KernelSet scalar_kernels() { return scalar::kernel_set("scalar"); }

}  // namespace samebits::detail

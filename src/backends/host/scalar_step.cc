#include "backends/host/scalar_step.h"

#include "backends/integer_arithmetic.h"

namespace samebits::detail {
namespace {

template <Op kOp, class T>
void scalar_on_integers(const ScalarStep* step) {
  step->finish(
      apply_to_integers<kOp>(step->operand<T>(0), step->operand<T>(1), step->operand<T>(2)));
}

template <Op kOp, class T>
constexpr ScalarKernel scalar_kernel_or_null() {
  if constexpr (takes_integers(kOp, DType::i64)) return scalar_on_integers<kOp, KernelType<kOp, T>>;
  return nullptr;
}

template <class T, int... kOps>
constexpr auto scalar_kernels(std::integer_sequence<int, kOps...> /*ops*/) {
  return std::array{scalar_kernel_or_null<static_cast<Op>(kOps), T>()...};
}

template <class To, class From>
void scalar_conversion(const ScalarStep* step) {
  step->finish(convert_number<To>(step->operand<From>(0)));
}

}  // namespace

ScalarKernel integer_scalar_kernel(Op op, DType dtype) {
  return with_real_type(dtype, [&]<class T>(T) -> ScalarKernel {
    if constexpr (std::is_integral_v<T>) {
      static constexpr auto kTable =
          scalar_kernels<T>(std::make_integer_sequence<int, kMapOpCount>());
      return kTable[static_cast<std::size_t>(op)];
    }
    return nullptr;
  });
}

ScalarKernel conversion_scalar_kernel(DType to, DType from) {
  return with_real_type(to, [&]<class To>(To) {
    return with_real_type(
        from, []<class From>(From) -> ScalarKernel { return scalar_conversion<To, From>; });
  });
}

}  // namespace samebits::detail

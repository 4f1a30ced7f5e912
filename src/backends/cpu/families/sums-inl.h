// Reductions and products of floats.

// clang-format off
#include "backends/sparse-inl.h"
#include "backends/cpu/reduce-inl.h"
#include "backends/cpu/matmul-inl.h"
#include "backends/cpu/batched-inl.h"
#include "backends/cpu/gram-inl.h"
#include "backends/cpu/short-inl.h"
#include "backends/cpu/span_dot-inl.h"
// clang-format on

template <class T>
Workspace prepare_reduction(Call& call, Kernel& kernel) {
  if (const Kernel shorter = short_kernel<T>(call)) kernel = shorter;
  return {reduce_workspace<T>(call) * Index{sizeof(T)}, true};
}

template <class T>
Workspace prepare_gram(Call& call, Kernel& /*kernel*/) {
  return {GramRun<T>::workspace(call) * Index{sizeof(T)}};
}

template <class T>
Workspace prepare_product(Call& call, Kernel& kernel) {
  if (const Kernel shorter = short_kernel<T>(call)) kernel = shorter;
  if (const Kernel across = batch_kernel<T>(call)) {
    kernel = across;
    call.whole_batch = true;
    return {};
  }
  static_assert(sizeof(ProductPlan) <= sizeof call.plan);
  const auto* const plan =
      new (call.plan.data()) ProductPlan(plan_product(call, kWidth<T>, kRegisters));
  return {plan->packed * Index{sizeof(T)}, plan->b_is_fixed};
}

// NOLINTNEXTLINE(misc-definitions-in-headers): one source includes it.
void add_sums(KernelSet& set) {
  set.for_floats([]<class T>(T, TypedKernels& kernels) {
    kernels[Kind::reduce] = {reduce<T>, prepare_reduction<T>};
    kernels[Kind::sparse] = {sparse<T>};
    kernels[Kind::gram] = {gram<T>, prepare_gram<T>};
    kernels[Kind::matmul] = {matmul<T>, prepare_product<T>};
  });
  set.span_dots = {span_dot<double>, span_dot<float>};
}

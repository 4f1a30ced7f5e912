// Reductions and products of floats.

// clang-format off
#include "backends/sparse-inl.h"
#include "backends/cpu/reduce-inl.h"
#include "backends/cpu/matmul-inl.h"
#include "backends/cpu/batched-inl.h"
#include "backends/cpu/thin-inl.h"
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
void large_product(const Call& call) {
  const Product<T> whole = product_of<T>(call, call.stride(0, 1) == 1 ? 0 : 1);
  const Matrix<T>&c = whole.c, &a = whole.a, &b = whole.b;
  share_results(c.rows, c.columns, a.columns, call.threads,
                [&](Index row, Index column, Index height, Index width) {
                  multiply(Product<T>{c.part(row, column, height, width), a.band(row, height),
                                      b.strip(column, width), whole.leaf, whole.resume});
                });
}

template <class T>
Workspace prepare_product(Call& call, Kernel& kernel) {
  if (const Kernel shorter = short_kernel<T>(call)) kernel = shorter;
  if (const Kernel across = batch_kernel<T>(call)) {
    kernel = across;
    call.whole_batch = true;
    return {};
  }
  if (is_large_product(*call.instruction, call.operands)) {
    kernel = large_product<T>;
    return {};
  }
  if constexpr (kWidth<T> >= kLeastNarrowWidth) {
    if (streams_matrix(*call.instruction, call.operands)) {
      kernel = thin_product<T>;
      return {std::max(call.extent[0], call.extent[1]) * thin_stack_size(call) * Index{sizeof(T)}};
    }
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

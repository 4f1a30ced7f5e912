// The CPU kernels, written once for every vector width. Include prelude.h, and then this file
// inside a namespace that holds the elementary functions, their shim, and `Vector<T>`, `load`,
// `store`, `splice` and `kRegisters`, and `join` if a vector has more than four lanes.

template <class T>
inline constexpr Index kWidth =
    sizeof(Vector<T>) / sizeof(T);  // NOLINT(bugprone-sizeof-expression)

// clang-format off
#include "backends/cpu/moves-inl.h"
#include "backends/elementwise-inl.h"
#include "backends/sparse-inl.h"
#include "backends/cpu/map-inl.h"
#include "backends/cpu/reduce-inl.h"
#include "backends/cpu/micro_kernels-inl.h"
#include "backends/cpu/matmul-inl.h"
#include "backends/cpu/batched-inl.h"
#include "backends/cpu/gram-inl.h"
#include "backends/cpu/short-inl.h"
#include "backends/cpu/span_dot-inl.h"
#include "backends/cpu/triangular-inl.h"
#include "backends/cpu/elimination-inl.h"
// clang-format on

template <class T>
Workspace prepare(Call& call, Kernel& kernel) {
  if (const Kernel shorter = short_kernel<T>(call)) kernel = shorter;
  switch (primitive(call.instruction->op).kind) {
    case Kind::map:
      if (is_flat<T>(call)) kernel = flat_map<T>;
      return {MapMemory<T>::bytes(*call.instruction)};
    case Kind::reduce:
      return {reduce_workspace<T>(call) * Index{sizeof(T)}, true};
    case Kind::gram:
      return {GramRun<T>::workspace(call) * Index{sizeof(T)}};
    case Kind::matmul: {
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
    case Kind::solve:
      return {call.extent[1] * call.extent[1] * Index{sizeof(T)}};
    default:
      return {};
  }
}

template <class T>
inline constexpr TypedKernels kKernels = {.map = map<T>,
                                          .reduce = reduce<T>,
                                          .sparse = sparse<T>,
                                          .gram = gram<T>,
                                          .matmul = matmul<T>,
                                          .cholesky = cholesky<T>,
                                          .substitute = substitute<T>,
                                          .solve = solve<T>,
                                          .merge = merge<T>,
                                          .prepare = prepare<T>};

inline KernelSet kernel_set(std::string_view isa) {
  // Most of a small second-level cache. Shorter tiles lose more to overhead than they save in
  // misses.
  const TilePolicy policy = {.cache_bytes = Index{448} << 10, .split_leaves = true};
  return {isa, policy, {kKernels<double>, kKernels<float>}, {span_dot<double>, span_dot<float>}};
}

// The CPU kernels, written once for every vector width. Include prelude.h, and then this file
// inside a namespace that holds the elementary functions, their shim, and `Vector<T>`, `load`,
// `store`, `splice` and `kRegisters`.

template <class T>
inline constexpr Index kWidth =
    sizeof(Vector<T>) / sizeof(T);  // NOLINT(bugprone-sizeof-expression)

/// to[i] = from[i * stride].
template <class T>
inline void gather(const T* from, Index stride, Index count, T* to) {
  Index i = 0;
  const Index whole = count & -kWidth<T>;
  if (stride == 1) {
    for (; i < whole; i += kWidth<T>) store(load(from + i), to + i);
  } else if (stride == 0) {
    for (const auto same = splat<Vector<T>>(*from); i < whole; i += kWidth<T>) store(same, to + i);
  }
#pragma GCC unroll 4
  for (; i < count; ++i) to[i] = from[i * stride];
}

/// to[line * to_line + i] = from[line + i * stride], for four lines of four.
template <class T>
[[gnu::always_inline]] inline void transpose_square(const T* from, Index stride, T* to,
                                                    Index to_line) {
  // NOLINTNEXTLINE(modernize-use-using)
  typedef T Four __attribute__((vector_size(4 * sizeof(T)), aligned(sizeof(T)), may_alias));
  const Four a = *reinterpret_cast<const Four*>(from);
  const Four b = *reinterpret_cast<const Four*>(from + stride);
  const Four c = *reinterpret_cast<const Four*>(from + (2 * stride));
  const Four d = *reinterpret_cast<const Four*>(from + (3 * stride));
  const Four even_ab = __builtin_shufflevector(a, b, 0, 4, 2, 6);
  const Four odd_ab = __builtin_shufflevector(a, b, 1, 5, 3, 7);
  const Four even_cd = __builtin_shufflevector(c, d, 0, 4, 2, 6);
  const Four odd_cd = __builtin_shufflevector(c, d, 1, 5, 3, 7);
  *reinterpret_cast<Four*>(to) = __builtin_shufflevector(even_ab, even_cd, 0, 1, 4, 5);
  *reinterpret_cast<Four*>(to + to_line) = __builtin_shufflevector(odd_ab, odd_cd, 0, 1, 4, 5);
  *reinterpret_cast<Four*>(to + (2 * to_line)) =
      __builtin_shufflevector(even_ab, even_cd, 2, 3, 6, 7);
  *reinterpret_cast<Four*>(to + (3 * to_line)) =
      __builtin_shufflevector(odd_ab, odd_cd, 2, 3, 6, 7);
}

/// to[line * to_line + i] = from[line * from_line + i * stride]. Where that is a transposition, it
/// moves squares. The last of a line may overlap the one before it.
template <class T>
inline void gather_lines(const T* from, Index from_line, Index stride, Index lines, Index count,
                         T* to, Index to_line) {
  Index line = 0;
  for (; from_line == 1 && stride > 1 && count >= 4 && line + 4 <= lines; line += 4) {
    for (Index i = 0;; i = std::min(i + 4, count - 4)) {
      transpose_square(from + line + (i * stride), stride, to + (line * to_line) + i, to_line);
      if (i == count - 4) break;
    }
  }
  for (; line < lines; ++line)
    gather(from + (line * from_line), stride, count, to + (line * to_line));
}

/// to[i * stride] = from[i].
template <class T>
inline void scatter(const T* from, Index count, T* to, Index stride) {
  if (stride == 1) return gather(from, 1, count, to);
#pragma GCC unroll 4
  for (Index i = 0; i < count; ++i) to[i * stride] = from[i];
}

// clang-format off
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

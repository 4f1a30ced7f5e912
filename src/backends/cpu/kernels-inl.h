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

/// to[line * to_line + i] = from[line * from_line + i * stride]. Where that is a transposition, it
/// moves squares of two by two.
template <class T>
inline void gather_lines(const T* from, Index from_line, Index stride, Index lines, Index count,
                         T* to, Index to_line) {
  typedef T Two __attribute__((vector_size(2 * sizeof(T))));  // NOLINT(modernize-use-using)
  Index line = 0;
  for (; from_line == 1 && stride > 1 && count % 2 == 0 && line + 1 < lines; line += 2) {
#pragma GCC unroll 4
    for (Index i = 0; i < count; i += 2) {
      Two a;
      Two b;
      std::memcpy(&a, from + line + (i * stride), sizeof a);
      std::memcpy(&b, from + line + ((i + 1) * stride), sizeof b);
      const Two first = {a[0], b[0]};
      const Two second = {a[1], b[1]};
      std::memcpy(to + (line * to_line) + i, &first, sizeof first);
      std::memcpy(to + ((line + 1) * to_line) + i, &second, sizeof second);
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
#include "backends/cpu/map-inl.h"
#include "backends/cpu/reduce-inl.h"
#include "backends/cpu/micro_kernels-inl.h"
#include "backends/cpu/matmul-inl.h"
#include "backends/cpu/short-inl.h"
#include "backends/cpu/triangular-inl.h"
// clang-format on

template <class T>
Index prepare(Call& call, Kernel& kernel) {
  if (const Kernel shorter = short_kernel<T>(call)) kernel = shorter;
  switch (primitive(call.instruction->op).kind) {
    case Kind::map:
      return MapRun<T>::workspace_bytes(*call.instruction);
    case Kind::reduce:
      return reduce_workspace<T>(call) * Index{sizeof(T)};
    case Kind::matmul:
      static_assert(sizeof(ProductPlan) <= sizeof call.plan);
      return (new (call.plan.data()) ProductPlan(plan_product(call, kWidth<T>, kRegisters)))
                 ->packed *
             Index{sizeof(T)};
    default:
      return 0;
  }
}

template <class T>
inline constexpr TypedKernels kKernels = {map<T>,   reduce<T>, matmul<T>, cholesky<T>,
                                          solve<T>, merge<T>,  prepare<T>};

inline KernelSet kernel_set(std::string_view isa) {
  // Most of a small second-level cache. Shorter tiles lose more to overhead than they save in
  // misses.
  const TilePolicy policy = {.cache_bytes = Index{448} << 10, .split_leaves = true};
  return {isa, policy, {kKernels<double>, kKernels<float>}};
}

// The kernels that work element by element.
#pragma once

#include "backends/gpu/kernels/patch.h"

namespace samebits::detail::gpu {

/// Any element-wise primitive. It is out of line, so that the elementary functions are there once.
template <class T, int... kOps>
[[gnu::noinline]] SAMEBITS_DEVICE T apply_any(Op op, T a, T b, T c,
                                              std::integer_sequence<int, kOps...> /*ops*/) {
  T result = a;
  (void)((op == Op{kOps} && (result = apply<Op{kOps}>(a, b, c), true)) || ...);
  return result;
}

template <class T>
using Sources = Registers<Registers<T, kPerThread>, 3>;

/// Does a step in line, if it is one of these.
template <Op... kOps, class T>
SAMEBITS_INLINE bool apply_in_line(Op op, const Sources<T>& x, Registers<T, kPerThread>& results) {
  const auto apply_to_all = [&]<Op kOp>(std::integral_constant<Op, kOp> /*op*/) {
#pragma unroll
    for (int e = 0; e < kPerThread; ++e) results[e] = apply<kOp>(x[0][e], x[1][e], x[2][e]);
    return true;
  };
  return ((op == kOps && apply_to_all(std::integral_constant<Op, kOps>())) || ...);
}

/// Interprets the steps of a fused map. A thread has 2^`depth_bits` elements.
template <class T>
SAMEBITS_INLINE void map(const Task& task) {
  const Patch patch(task);
  if (!patch.inside[0]) return;
  const int depth_bits = task.job.depth_bits;
  Registers<T, kMostSteps> temporaries;
  Registers<T, kPerThread> results = {};
  for (int number = 0; number < task.job.step_count; ++number) {
    const MapStep step = task.tables.steps[task.job.first_step + number];
    Sources<T> x = {};
#pragma unroll
    for (int k = 0; k < 3; ++k) {
      const int source = step.sources[k];
      if (k >= step.arity) continue;
      if (source >= 0) {
        const Plane<T> from = task.plane<T>(source, patch.plane);
        patch.for_each([&](int e, Index i, Index j) { x[k][e] = from(i, j); });
      } else if (source == MapStep::kPrevious) {
        patch.for_each([&](int e, Index, Index) { x[k][e] = results[e]; });
      } else {
        const int first = (MapStep::kFirstTemporary - source) << depth_bits;
        patch.for_each([&](int e, Index, Index) { x[k][e] = temporaries[first + e]; });
      }
    }
    if (!apply_in_line<Op::multiply, Op::add, Op::subtract, Op::fma, Op::negate, Op::copy,
                       Op::canonical, Op::where>(step.op, x, results)) {
      patch.for_each([&](int e, Index, Index) {
        results[e] = apply_any(step.op, x[0][e], x[1][e], x[2][e],
                               std::make_integer_sequence<int, kFloatOpCount>());
      });
    }
    if (step.temporary < 0) continue;
    patch.for_each(
        [&](int e, Index, Index) { temporaries[(step.temporary << depth_bits) + e] = results[e]; });
  }
  const Plane<T> to = task.plane<T>(0, patch.plane);
  patch.for_each([&](int e, Index i, Index j) { to(i, j) = results[e]; });
}

SAMEBITS_INLINE void convert(const Task& task) {
  const Patch patch(task);
  with_device_type(task.window(0).dtype, [&]<class To>(To) {
    with_device_type(task.window(1).dtype, [&]<class From>(From) {
      const Plane<To> to = task.plane<To>(0, patch.plane);
      const Plane<From> from = task.plane<From>(1, patch.plane);
      patch.for_each([&](int, Index i, Index j) { to(i, j) = convert_number<To>(from(i, j)); });
    });
  });
}

SAMEBITS_INLINE void gather(const Task& task) {
  const Job& job = task.job;
  const Patch patch(task);
  const Plane<Index> indices = task.plane<Index>(2, patch.plane);
  with_device_type(task.window(0).dtype, [&]<class T>(T) {
    const Plane<T> to = task.plane<T>(0, patch.plane);
    const Plane<T> from = task.plane<T>(1, patch.plane);
    patch.for_each([&](int, Index i, Index j) {
      const Index offset = indexed_offset(indices(i, j), job.limit, job.pitch);
      to(i, j) = offset < 0 ? convert_number<T>(job.number) : (&from(i, j))[offset];
    });
  });
}

/// Terms with one index must be added in order, so one thread adds them all. A line has
/// 2^`depth_bits` threads: each reads every index, and owns those that end in its number.
template <class T>
SAMEBITS_INLINE void scatter(const Task& task) {
  const Job& job = task.job;
  const Index owners = Index{1} << job.depth_bits;
  Index owner = task.thread();
  const Index line = take_digit(owner, job.results);
  if (owner >= owners) return;
  T* const to = task.line<T>(0, line).first;
  const Line<Index> indices = task.line<Index>(1, line);
  const Line<T> terms = task.line<T>(2, line);
  for (Index term = 0; term < job.terms; ++term) {
    const Index index = indexed_offset(indices[term], job.limit, 1);
    if (index >= 0 && (index & (owners - 1)) == owner) to[index * job.pitch] += terms[term];
  }
}

}  // namespace samebits::detail::gpu

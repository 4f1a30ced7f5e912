// Cholesky's factor and substitution, a panel of rows at a time. Each element still takes its terms
// in index order.
#pragma once

#include "backends/gpu/kernels/patch.h"

namespace samebits::detail::gpu {

template <class T>
SAMEBITS_INLINE T less_rows_above(T rest, const Plane<T>& u, Index i, Index j, Index begin,
                                  Index end) {
#pragma unroll 8
  for (Index k = begin; k < end; ++k) rest = scalar::fma(-u(k, i), u(k, j), rest);
  return rest;
}

/// Starts the rows of a panel with the terms of all earlier panels.
template <class T>
SAMEBITS_INLINE void cholesky_update(const Task& task) {
  const Patch patch(task);
  const Plane<T> u = task.plane<T>(0, patch.plane);
  const Plane<T> a = task.plane<T>(1, patch.plane);
  const Index first = task.job.first_row;
  patch.for_each([&](int, Index row, Index j) {
    const Index i = first + row;
    u(i, j) = j < i ? 0 : less_rows_above(a(i, j), u, i, j, 0, first);
  });
}

/// Finishes them. A group has one matrix.
template <class T>
SAMEBITS_INLINE void cholesky_panel(const Task& task) {
  const Job& job = task.job;
  const Group& group = task.group;
  const Plane<T> u = task.plane<T>(0, group.number());
  const Index first = job.first_row;
  for (Index i = first; i < first + job.extent[1]; ++i) {
    const T pivot = scalar::sqrt(
        scalar::maximum(less_rows_above(u(i, i), u, i, i, first, i), static_cast<T>(job.number)));
    group.barrier();
    for (Index j = i + group.thread(); j < job.extent[0]; j += group.size())
      u(i, j) = j == i ? pivot : less_rows_above(u(i, j), u, i, j, first, i) / pivot;
    group.barrier();
  }
}

/// For a lower triangle: an upper one comes with its axes reversed. A group has one system.
template <class T>
SAMEBITS_INLINE void substitute(const Task& task) {
  const Group& group = task.group;
  const int thread = group.thread();
  const Index size = task.job.extent[0];
  const Plane<T> x = task.plane<T>(0, group.number());
  const Plane<T> a = task.plane<T>(1, group.number());
  const Plane<T> b = task.plane<T>(2, group.number());
  T* const solved = group.shared<T>();
  const Plane<T> corner = {solved + kPanel, kPanel + 1, 1};
  for (Index i = thread; i < size; i += group.size()) x(i, 0) = b(i, 0);

  for (Index first = 0; first < size; first += kPanel) {
    const auto rows = static_cast<int>(std::min(Index{kPanel}, size - first));
    for (int n = thread; n < rows * rows; n += group.size())
      corner(n / rows, n % rows) = a(first + (n / rows), first + (n % rows));
    group.barrier();
    T own = thread < rows ? x(first + thread, 0) : 0;
    for (int j = 0; j < rows; ++j) {
      if (thread == j) x(first + j, 0) = solved[j] = own / corner(j, j);
      group.barrier();
      if (thread > j && thread < rows) own = scalar::fma(-solved[j], corner(thread, j), own);
    }
    for (Index i = first + rows + thread; i < size; i += group.size()) {
      T rest = x(i, 0);
#pragma unroll 8
      for (int j = 0; j < rows; ++j) rest = scalar::fma(-solved[j], a(i, first + j), rest);
      x(i, 0) = rest;
    }
    group.barrier();
  }
}

}  // namespace samebits::detail::gpu

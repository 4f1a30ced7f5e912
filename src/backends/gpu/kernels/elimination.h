// Gaussian elimination. A group has one system.
#pragma once

#include "backends/gpu/kernels/task.h"

namespace samebits::detail::gpu {

/// The first of the largest in column `k`, from the diagonal down.
template <class T>
SAMEBITS_INLINE Index find_pivot(const Group& group, const Plane<T>& a, Index k, Index size) {
  const auto better = [&](Index one, Index other) {
    const Index earlier = std::min(one, other);
    const Index later = std::max(one, other);
    return scalar::abs(a(earlier, k)) < scalar::abs(a(later, k)) ? later : earlier;
  };
  auto* const best = group.shared<Index>();
  const int thread = group.thread();
  best[thread] = k;
  for (Index i = k + 1 + thread; i < size; i += group.size())
    best[thread] = better(best[thread], i);
  for (int half = group.size() / 2; half > 0; half /= 2) {
    group.barrier();
    if (thread < half) best[thread] = better(best[thread], best[thread + half]);
  }
  group.barrier();
  return best[0];
}

/// Window 3 is room for a copy of the matrix.
template <class T>
SAMEBITS_INLINE void solve(const Task& task) {
  const Group& group = task.group;
  const Index size = task.job.extent[1];
  const Index columns = size + task.job.extent[0];
  const Plane<T> x = task.plane<T>(0, group.number());
  const Plane<T> given = task.plane<T>(1, group.number());
  const Plane<T> sides = task.plane<T>(2, group.number());
  const Plane<T> a = task.plane<T>(3, group.number());
  // The matrix, with the right sides after it.
  const auto m = [&](Index i, Index j) -> T& { return j < size ? a(i, j) : x(i, j - size); };
  const Index lane = group.thread() % kLanes;
  const Index own_row = group.thread() / kLanes;
  const Index rows_at_once = group.size() / kLanes;

  for (Index i = own_row; i < size; i += rows_at_once) {
    for (Index j = lane; j < columns; j += kLanes)
      m(i, j) = j < size ? given(i, j) : sides(i, j - size);
  }
  group.barrier();
  for (Index k = 0; k < size; ++k) {
    const Index pivot = find_pivot(group, a, k, size);
    for (Index j = k + group.thread(); j < columns; j += group.size()) {
      const T upper = m(k, j);
      m(k, j) = m(pivot, j);
      m(pivot, j) = upper;
    }
    group.barrier();
    for (Index i = k + 1 + own_row; i < size; i += rows_at_once) {
      const T factor = a(i, k) / a(k, k);
      for (Index j = k + 1 + lane; j < columns; j += kLanes)
        m(i, j) = scalar::fma(-factor, m(k, j), m(i, j));
    }
    group.barrier();
  }
  for (Index j = group.thread(); j < columns - size; j += group.size()) {
    for (Index i = size - 1; i >= 0; --i) {
      T rest = x(i, j);
      for (Index k = i + 1; k < size; ++k) rest = scalar::fma(-a(i, k), x(k, j), rest);
      x(i, j) = rest / a(i, i);
    }
  }
}

}  // namespace samebits::detail::gpu

// Cholesky's factor and substitution, on blocks along the diagonal. Products do the rest, so each
// element still takes its terms in index order.
#pragma once

#include "backends/gpu/kernels/crew.h"
#include "backends/gpu/kernels/place.h"

namespace samebits::detail::gpu {

/// A crew has a matrix, and each member a column.
template <class T>
SAMEBITS_FORCED void cholesky(const Task& task) {
  const Job& job = task.job;
  const Crew crew(task);
  const int size = static_cast<int>(job.extent[0]), j = crew.member;
  const bool works = crew.number < batch_of(job) && j < size;
  const Plane<T> u = task.plane<T>(0, works ? crew.number : 0);
  const Plane<T> a = task.plane<T>(1, works ? crew.number : 0);
  T& pivot = *crew.cells<T>(task);
  for (int i = 0; i < size; ++i) {
    T rest = works && j >= i ? a(i, j) : 0;
#pragma unroll 8
    for (int k = 0; k < (works && j >= i ? i : 0); ++k) rest = scalar::fma(-u(k, i), u(k, j), rest);
    if (j == i) pivot = scalar::sqrt(scalar::maximum(rest, static_cast<T>(job.number)));
    task.group.barrier();
    if (works) u(i, j) = j < i ? 0 : (j == i ? pivot : rest / pivot);
    task.group.barrier();
  }
}

template <class T>
SAMEBITS_FORCED void clear_lower(const Task& task) {
  for_own_elements(task, [&](const Place& place) {
    if (place.column < place.row) *reinterpret_cast<T*>(place.in(task, task.window(0))) = 0;
  });
}

/// For a lower triangle: an upper one comes with its axes reversed. A crew has a right side, and
/// each member a row. `number` is 1 for a unit diagonal.
template <class T>
SAMEBITS_FORCED void substitute(const Task& task) {
  constexpr int kAhead = 16;
  const Job& job = task.job;
  const Crew crew(task);
  const int size = static_cast<int>(job.extent[1]), i = crew.member;
  Index matrix = crew.number;
  const Index side = take_digit(matrix, job.extent[0]);
  const bool works = matrix < batch_of(job) && i < size;
  const bool divides = job.number == 0;
  const Plane<T> a = task.plane<T>(1, works ? matrix : 0);
  T* const solved = crew.cells<T>(task);
  T own = works ? task.plane<T>(2, matrix)(i, side) : 0;
  for (int first = 0; first < size; first += kAhead) {
    Registers<T, kAhead> row;
#pragma unroll
    for (int k = 0; k < kAhead; ++k) row[k] = works && first + k <= i ? a(i, first + k) : 1;
#pragma unroll
    for (int k = 0; k < kAhead; ++k) {
      if (first + k >= size) break;
      if (i == first + k) solved[i] = own = divides ? own / row[k] : own;
      task.group.barrier();
      if (i > first + k) own = scalar::fma(-row[k], solved[first + k], own);
    }
  }
  if (works) task.plane<T>(0, matrix)(i, side) = own;
}

}  // namespace samebits::detail::gpu

// Gaussian elimination, on a panel of columns. Substitution and a product update the others.
#pragma once

#include "backends/gpu/kernels/crew.h"

namespace samebits::detail::gpu {

/// The first of the largest in column `k`, from the diagonal down to row `end`.
template <class T>
SAMEBITS_FORCED Index find_pivot(const Task& task, const Crew& crew, const Plane<T>& a, Index k,
                                 Index end) {
  struct alignas(16) Candidate {
    T size;
    Index row;
  };
  auto* const best = crew.cells<Candidate>(task);
  Candidate own = {k < end ? scalar::abs(a(k, k)) : 0, k};
#pragma unroll 8
  for (Index i = k + 1 + crew.member; i < end; i += crew.size) {
    if (const T size = scalar::abs(a(i, k)); own.size < size) own = {size, i};
  }
  best[crew.member] = own;
  for (int half = crew.size / 2; half > 0; half /= 2) {
    task.group.barrier();
    if (crew.member >= half) continue;
    const Candidate other = best[crew.member + half];
    if (own.size < other.size || (own.size == other.size && other.row < own.row))
      best[crew.member] = own = other;
  }
  task.group.barrier();
  return best[0].row;
}

/// Takes `terms` steps from `first` on, and updates the columns up to `limit`. A crew has a matrix.
/// That of `lu` has the rows' origins as its last column, and their swaps after that.
template <class T>
SAMEBITS_FORCED void eliminate(const Task& task) {
  constexpr int kAtOnce = 16;
  const Job& job = task.job;
  const Crew crew(task);
  const bool works = crew.number < batch_of(job), is_lu = job.op == Op::lu;
  const Index rows = works ? job.extent[1] : 0, columns = works ? job.extent[0] : 0;
  const Plane<T> m = task.plane<T>(0, works ? crew.number : 0);
  for (Index i = crew.member; is_lu && job.first == 0 && i < rows; i += crew.size)
    m(i, columns - 1) = m(i, columns) = static_cast<T>(i);

  for (Index k = job.first; k < job.first + job.terms; ++k) {
    const Index pivot = find_pivot(task, crew, m, k, rows);
    if (is_lu && works && crew.member == 0) m(k, columns) = static_cast<T>(pivot);
    for (Index j = crew.member; pivot != k && j < columns; j += crew.size) {
      const T upper = m(k, j);
      m(k, j) = m(pivot, j);
      m(pivot, j) = upper;
    }
    task.group.barrier();
    for (Index i = k + 1 + crew.member; i < rows; i += crew.size) {
      const T factor = is_lu && m(k, k) == 0 ? m(i, k) : m(i, k) / m(k, k);
      for (Index first = k + 1; first < job.limit; first += kAtOnce) {
        Registers<T, kAtOnce> next;
#pragma unroll
        for (int j = 0; j < kAtOnce; ++j)
          next[j] =
              first + j < job.limit ? scalar::fma(-factor, m(k, first + j), m(i, first + j)) : 0;
#pragma unroll
        for (int j = 0; j < kAtOnce; ++j) {
          if (first + j < job.limit) m(i, first + j) = next[j];
        }
      }
      m(i, k) = factor;
    }
    task.group.barrier();
  }
}

/// The last part of `solve`. A chain starts with the unknown that was found last, so one thread
/// has a whole right side.
template <class T>
SAMEBITS_FORCED void substitute_back(const Task& task) {
  const Job& job = task.job;
  Index matrix = task.thread();
  const Index side = take_digit(matrix, job.extent[0]), size = job.extent[1];
  if (matrix >= batch_of(job)) return;
  const Plane<T> x = task.plane<T>(0, matrix);
  const Plane<T> m = task.plane<T>(1, matrix);
  for (Index i = size - 1; i >= 0; --i) {
    T rest = m(i, size + side);
#pragma unroll 16
    for (Index k = i + 1; k < size; ++k) rest = scalar::fma(-m(i, k), x(k, side), rest);
    x(i, side) = rest / m(i, i);
  }
}

}  // namespace samebits::detail::gpu

// The kernels, with the threads that may share them.
#pragma once

#include "backends/backend.h"
#include "backends/factors/matrix.h"
#include "core/interruption.h"
#include "core/thread_pool.h"

namespace samebits::detail {

/// What a back end supplies. No kernel writes memory that it reads through another argument.
template <class T>
struct MatrixKernels {
  /// c(i, j) = fma(-a(i, k), b(k, j), c(i, j)) for each k in turn. The column step of c is 1.
  void (*subtract_product)(const Matrix<T>& c, const Matrix<T>& a, const Matrix<T>& b);
  /// Rotation i, in turn, replaces the rows x and y at i and i + 1 by fma(cosine, x, sine * y) and
  /// fma(-sine, x, cosine * y). The column step is 1.
  void (*rotate)(const Matrix<T>& rows, const Rotation<T>* rotations);
  SpanDot<T> dot;
};

/// Its threads divide results among them, never terms, and so change no bit.
template <class T>
struct Algebra {
  const MatrixKernels<T>* kernels;
  int threads;

  /// Cuts `extent` at multiples of `unit`, and calls `body(algebra, first, count)` on each share.
  /// `work` is that of them all, in multiply-adds.
  template <class Body>
  void share(Index extent, Index unit, Index work, const Body& body) const {
    const Index tasks = std::min<Index>(threads, work / (2 * kWorkPerThread));
    if (tasks < 2 || extent <= unit) return body(*this, 0, extent);
    const Index each = round_up(ceil_div(extent, tasks), unit);
    parallel_for(threads, ceil_div(extent, each), [&](Index task, int /*worker*/) {
      body(Algebra{kernels, 1}, task * each, std::min(each, extent - (task * each)));
    });
  }

  void subtract_product(const Matrix<T>& c, const Matrix<T>& a, const Matrix<T>& b) const {
    const Index work = c.rows * c.columns * a.columns;
    if (work == 0) return;
    const bool by_rows = c.rows >= c.columns;
    share(by_rows ? c.rows : c.columns, kShareUnit, work,
          [&](const Algebra& /*own*/, Index first, Index count) {
            if (by_rows) {
              kernels->subtract_product(c.band(first, count), a.band(first, count), b);
            } else {
              kernels->subtract_product(c.strip(first, count), a, b.strip(first, count));
            }
          });
  }

  void rotate(const Matrix<T>& rows, const Rotation<T>* rotations) const {
    kernels->rotate(rows, rotations);
  }

  static bool interrupted() { return detail::interrupted(); }

  /// Of two rows, whose column steps are 1.
  [[nodiscard]] T dot(const Matrix<T>& x, const Matrix<T>& y) const {
    return x.columns == 0 ? 0 : kernels->dot(x.data, y.data, x.columns);
  }

  /// Whole blocks of every product kernel.
  static constexpr Index kShareUnit = 48;
};

}  // namespace samebits::detail

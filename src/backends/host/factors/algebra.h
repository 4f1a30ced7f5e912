// The kernels, with the threads that may share them.
#pragma once

#include "backends/host/factors/matrix.h"
#include "core/interruption.h"
#include "core/order.h"
#include "core/thread_pool.h"

namespace samebits::detail {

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

  /// Of two rows, whose column steps are 1.
  [[nodiscard]] T dot(const Matrix<T>& x, const Matrix<T>& y) const {
    return x.columns == 0 ? 0 : kernels->dot(x.data, y.data, x.columns);
  }

  /// Element i of the row `y` loses the `dot` of row i of `a` and the row `x`.
  void subtract_dots(const Matrix<T>& y, const Matrix<T>& a, const Matrix<T>& x) const {
    share(a.rows, kShareUnit, a.rows * a.columns,
          [&](const Algebra& own, Index first, Index count) {
            for (Index i = first; i < first + count; ++i) y(0, i) -= own.dot(a.row(i), x);
          });
  }

  /// Whole blocks of every product kernel.
  static constexpr Index kShareUnit = 48;
};

/// Room for products in the order of `matmul`, but with shorter leaves. With those of 256, the
/// roundings in a matrix of equal numbers add up to several times LAPACK's error.
template <class T>
class LeafProducts {
 public:
  LeafProducts(Scratch& scratch, Index rows, Index terms, Index columns)
      : rows_(rows),
        slots_(scratch.matrix<T>(tree_depth(ceil_div(terms, kTerms)) * rows, columns)) {}

  /// -(a b), in its own rows from `first_row` on.
  [[nodiscard]] Matrix<T> negated(const Algebra<T>& algebra, const Matrix<T>& a, const Matrix<T>& b,
                                  Index first_row = 0) const {
    const auto sums = [&](int slot) {
      return slots_.part((slot * rows_) + first_row, 0, a.rows, b.columns);
    };
    const auto compute = [&](Index leaf, int slot) {
      const Index first = leaf * kTerms, terms = std::min(kTerms, a.columns - first);
      sums(slot).fill(0);
      algebra.subtract_product(sums(slot), a.strip(first, terms), b.band(first, terms));
    };
    walk_tree(ceil_div(a.columns, kTerms), compute, [&](int slot) {
      sums(slot).each([next = sums(slot + 1)](T& x, Index i, Index j) { x += next.at(i)[j]; });
    });
    return sums(0);
  }

 private:
  static constexpr Index kTerms = 64;

  Index rows_;
  Matrix<T> slots_;
};

}  // namespace samebits::detail

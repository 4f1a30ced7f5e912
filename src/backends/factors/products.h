// Products in the orders that the factorisations use.
#pragma once

#include "backends/factors/matrix.h"
#include "core/order.h"

namespace samebits::detail {

/// Element i of the row `y` loses the `dot` of row i of `a` and the row `x`.
template <class T>
SAMEBITS_APART void subtract_dots(const Algebra<T>& algebra, const Matrix<T>& y, const Matrix<T>& a,
                                  const Matrix<T>& x) {
  algebra.share(a.rows, algebra.kShareUnit, a.rows * a.columns,
                [&](const Algebra<T>& own, Index first, Index count) {
                  for (Index i = first; i < first + count; ++i) y(0, i) -= own.dot(a.row(i), x);
                });
}

/// Room for products in the order of `matmul`, but with shorter leaves. With those of 256, the
/// roundings in a matrix of equal numbers add up to several times LAPACK's error.
template <class T>
class LeafProducts {
 public:
  SAMEBITS_DEVICE LeafProducts(Scratch& scratch, Index rows, Index terms, Index columns)
      : rows_(rows),
        slots_(scratch.matrix<T>(tree_depth(ceil_div(terms, kTerms)) * rows, columns)) {}

  /// -(a b), in its own rows from `first_row` on.
  [[nodiscard]] SAMEBITS_APART Matrix<T> negated(const Algebra<T>& algebra, const Matrix<T>& a,
                                                 const Matrix<T>& b, Index first_row = 0) const {
    const auto sums = [&](int slot) {
      return slots_.part((slot * rows_) + first_row, 0, a.rows, b.columns);
    };
    const auto compute = [&](Index leaf, int slot) {
      const Index first = leaf * kTerms, terms = std::min(Index{kTerms}, a.columns - first);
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

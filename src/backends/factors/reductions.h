// Householder reductions of a square matrix to two diagonals. Within a block of steps, what they do
// to the rest of the matrix is held back as two thin factors, as Dongarra, Hammarling and Sorensen
// describe, and is then applied as one product.
#pragma once

#include "backends/factors/reflectors.h"
#include "backends/factors/sweeps.h"

namespace samebits::detail {

/// The matrix stands for itself minus left' * right. Each step adds two rows to both.
template <class T>
struct HeldBack {
  Matrix<T> left, right;
  Matrix<T> weights;

  SAMEBITS_DEVICE HeldBack(Scratch& scratch, Index size)
      : left(scratch.matrix<T>(2 * std::min(size, Index{kReflectorBlock}), size)),
        right(scratch.matrix<T>(left.rows, size)),
        weights(scratch.matrix<T>(1, left.rows)) {}

  [[nodiscard]] SAMEBITS_DEVICE HeldBack transposed() const {
    HeldBack other = *this;
    std::swap(other.left, other.right);
    return other;
  }

  /// Applies so many `terms` to the part of the matrix that starts at (i, j).
  SAMEBITS_DEVICE void apply(const Algebra<T>& algebra, Index terms, const Matrix<T>& part, Index i,
                             Index j) const {
    algebra.subtract_product(part, left.part(0, i, terms, part.rows).transposed(),
                             right.part(0, j, terms, part.columns));
  }

  /// Corrects y = -(x times the matrix) for them. Both are rows that reach the matrix's end.
  SAMEBITS_DEVICE void correct(const Algebra<T>& algebra, Index terms, const Matrix<T>& x,
                               const Matrix<T>& y) const {
    const Matrix<T> own = weights.strip(0, terms);
    own.fill(0);
    subtract_dots(algebra, own, left.band(0, terms).from(0, left.columns - x.columns), x);
    algebra.subtract_product(y, own, right.band(0, terms).from(0, right.columns - y.columns));
  }
};

/// A symmetric matrix is kept in its upper triangle, and in whole squares of this side along its
/// diagonal. It is part of the order.
inline constexpr Index kSymmetricSquare = 16;

/// y -= x times the symmetric matrix, both from row and column `start` on. It reads the matrix
/// once.
template <class T>
SAMEBITS_DEVICE void subtract_symmetric(const Algebra<T>& algebra, const Matrix<T>& y,
                                        const Matrix<T>& x, const Matrix<T>& a, Index start) {
  for (Index first = start, end = 0; first < a.rows; first = end) {
    end = std::min(a.rows, round_up(first + 1, kSymmetricSquare));
    const Matrix<T> band = a.from(first, first).band(0, end - first);
    const Matrix<T> own = x.from(0, first - start);
    subtract_dots(algebra, y.from(0, first - start), band, own);
    algebra.subtract_product(y.from(0, end - start), own.strip(0, band.rows),
                             band.from(0, band.rows));
  }
}

/// Reads the upper triangle of `a`, and leaves the v of step j in row j, after the diagonal.
template <class T>
SAMEBITS_DEVICE void tridiagonalise(const Algebra<T>& algebra, const Matrix<T>& a,
                                    const HeldBack<T>& held, const Diagonals& result, T* taus) {
  const Index size = a.rows;
  for (Index first = 0; first < size && !Algebra<T>::interrupted(); first += kReflectorBlock) {
    for (Index i = first; i < size; ++i) {
      for (Index j = i - (i % kSymmetricSquare); j < i; ++j) a(i, j) = a(j, i);
    }
    const Index end = std::min(size, first + kReflectorBlock);
    for (Index j = first; j < end; ++j) {
      const Index terms = 2 * (j - first);
      held.apply(algebra, terms, a.from(j, j).row(0), j, j);
      result.main[j] = a(j, j);
      if (j + 1 == size) return;
      const Matrix<T> v = a.from(j, j + 1).row(0);
      const auto [tau, image] = make_reflector(algebra, v);
      taus[j] = tau;
      result.off[j] = image;
      // The step subtracts v'w + w'v.
      const Matrix<T> pair = held.left.from(terms, j + 1).band(0, 2), w = pair.row(1);
      w.fill(0);
      subtract_symmetric(algebra, w, v, a, j + 1);
      held.correct(algebra, terms, v, w);
      w.multiply(-tau);
      T along = tau / 2 * algebra.dot(w, v);
      algebra.subtract_product(w, {&along, 1, 1, 1}, v);
      pair.row(0).assign(v);
      held.right.from(terms, j + 1).band(0, 2).assign(pair.flipped());
    }
    constexpr Index kBand = 6 * kSymmetricSquare;
    for (Index i = end; i < size; i += kBand)
      held.apply(algebra, held.left.rows, a.from(i, i).band(0, std::min(Index{kBand}, size - i)), i,
                 i);
  }
}

/// To an upper bidiagonal matrix. The v of step j from the left goes to row j of `lefts`, from the
/// diagonal on, and that from the right to row j of `a`, after the diagonal. `taus` has a row for
/// each side.
template <class T>
SAMEBITS_DEVICE void bidiagonalise(const Algebra<T>& algebra, const Matrix<T>& a,
                                   const HeldBack<T>& held, const LeafProducts<T>& products,
                                   const Diagonals& result, const Matrix<T>& lefts,
                                   const Matrix<T>& taus) {
  const Index size = a.rows;
  const HeldBack<T> turned = held.transposed();
  for (Index first = 0; first < size && !Algebra<T>::interrupted(); first += kReflectorBlock) {
    const Index end = std::min(size, first + kReflectorBlock);
    for (Index j = first; j < end; ++j) {
      const Index terms = 2 * (j - first);
      const Matrix<T> u = lefts.from(j, j).row(0);
      u.assign(a.transposed().from(j, j).row(0));
      turned.apply(algebra, terms, u, j, j);
      const Reflector<T> left = make_reflector(algebra, u);
      taus(0, j) = left.tau;
      result.main[j] = left.image;
      if (j + 1 == size) return;
      // The step subtracts u'y, and then x'v.
      const Matrix<T> y = held.right.from(terms, j + 1).row(0);
      y.assign(products.negated(algebra, u, a.from(j, j + 1)));
      held.correct(algebra, terms, u, y);
      y.multiply(-left.tau);
      held.left.from(terms, j).row(0).assign(u);

      const Matrix<T> v = a.from(j, j + 1).row(0);
      held.apply(algebra, terms + 1, v, j, j + 1);
      const Reflector<T> right = make_reflector(algebra, v);
      taus(1, j) = right.tau;
      result.off[j] = right.image;
      const Matrix<T> x = held.left.from(terms + 1, j + 1).row(0);
      x.fill(0);
      subtract_dots(algebra, x, a.from(j + 1, j + 1), v);
      turned.correct(algebra, terms + 1, v, x);
      x.multiply(-right.tau);
      held.right.from(terms + 1, j + 1).row(0).assign(v);
    }
    held.apply(algebra, held.left.rows, a.from(end, end), end, end);
  }
}

}  // namespace samebits::detail

// Triangular solves and LU. Each element is one chain, so how they are blocked changes no bit.
#pragma once

#include <cmath>

#include "backends/host/factors/algebra.h"

namespace samebits::detail {

/// Halving a problem again and again, as a loop: once the first `done` unknowns are found, the last
/// so many of them are taken out of as many that follow. Most of the work is then in large
/// products.
constexpr Index finished_half(Index done) { return done & -done; }

/// Replaces the right sides `x` by the solution, for the lower triangle of `a`.
template <class T>
void substitute_forward(const Algebra<T>& algebra, const Matrix<T>& a, const Matrix<T>& x,
                        bool unit_diagonal) {
  const Index size = x.rows;
  const auto solve = [&](const Algebra<T>& own, Index first, Index count) {
    const Matrix<T> sides = x.strip(first, count);
    for (Index done = 1; done <= size; ++done) {
      if (!unit_diagonal) sides.row(done - 1).divide(a(done - 1, done - 1));
      const Index terms = finished_half(done), rows = std::min(terms, size - done);
      if (terms >= 64 && interrupted()) return;
      own.subtract_product(sides.band(done, rows), a.part(done, done - terms, rows, terms),
                           sides.band(done - terms, terms));
    }
  };
  algebra.share(x.columns, algebra.kShareUnit, size * size * x.columns / 2, solve);
}

template <class T>
class LuFactoriser {
 public:
  /// With `divides_by_zero`, a pivot of 0 leaves NaN below it, and otherwise zeros.
  LuFactoriser(Scratch& scratch, Index rows, Index columns, bool divides_by_zero = false)
      : panel_(scratch.matrix<T>(std::min({kPanelColumns, rows, columns}), rows)),
        divides_by_zero_(divides_by_zero) {}

  void run(const Algebra<T>& algebra, const Matrix<T>& a, const Matrix<T>& packed) const {
    const Index steps = std::min(a.rows, a.columns);
    const Matrix<T> lu = packed.strip(0, a.columns);
    lu.assign(a);
    packed.from(0, a.columns).each([](T& x, Index i, Index) { x = static_cast<T>(i); });
    // Takes the steps from `first` up to `done` out of the `count` columns after them.
    const auto update = [&](Index first, Index done, Index count) {
      if (count == 0) return;
      const Matrix<T> l = lu.from(first, first).strip(0, done - first);
      const Matrix<T> u = lu.part(first, done, l.columns, count);
      substitute_forward(algebra, l, u, true);
      algebra.subtract_product(lu.from(done, done).strip(0, count), l.from(l.columns, 0), u);
    };
    for (Index first = 0; first < steps && !interrupted(); first += kPanelColumns) {
      const Index done = std::min(steps, first + kPanelColumns), terms = finished_half(done);
      eliminate(algebra, packed, first, done - first);
      update(done - terms, done, std::min(terms, steps - done));
    }
    update(0, steps, a.columns - steps);
  }

 private:
  // In a transposed copy of these columns, where each is adjacent in memory.
  void eliminate(const Algebra<T>& algebra, const Matrix<T>& packed, Index first,
                 Index count) const {
    const Matrix<T> home = packed.from(first, first).strip(0, count);
    const Matrix<T> panel = panel_.part(0, 0, count, home.rows);
    panel.assign(home.transposed());
    for (Index k = 0; k < count; ++k) {
      Index pivot = k;
      T largest = std::abs(panel(k, k));
      for (Index i = k + 1; i < panel.columns; ++i) {
        if (largest < std::abs(panel(k, i))) {
          largest = std::abs(panel(k, i));
          pivot = i;
        }
      }
      const Index swaps = packed.columns - 1;
      packed(first + k, swaps) = static_cast<T>(first + pivot);
      if (pivot != k) {
        for (Index j = 0; j < count; ++j) std::swap(panel(j, k), panel(j, pivot));
        std::swap_ranges(packed.at(first + k), packed.at(first + k, swaps),
                         packed.at(first + pivot));
      }
      const Matrix<T> multipliers = panel.from(k, k + 1).row(0);
      if (largest != 0 || divides_by_zero_) multipliers.divide(panel(k, k));
      algebra.subtract_product(panel.from(k + 1, k + 1), panel.from(k + 1, k).strip(0, 1),
                               multipliers);
    }
    home.assign(panel.transposed());
  }

  static constexpr Index kPanelColumns = 16;  // A power of two.

  Matrix<T> panel_;
  bool divides_by_zero_;
};

/// Of `Op::solve`. Going back, each unknown loses its terms from left to right, so those chains
/// cannot be cut into blocks. Strips of the right sides are packed instead, to stay in the cache.
template <class T>
class Eliminator {
 public:
  Eliminator(Scratch& scratch, Index size, Index sides)
      : factoriser_(scratch, size, size, true),
        packed_(scratch.matrix<T>(size, size + 2)),
        strips_(scratch.take<T>(size * sides)) {}

  void run(const Algebra<T>& algebra, const Matrix<T>& a, const Matrix<T>& b,
           const Matrix<T>& x) const {
    const Index size = a.rows;
    factoriser_.run(algebra, a, packed_);
    for (Index i = 0; i < size; ++i) x.row(i).assign(b.row(static_cast<Index>(packed_(i, size))));
    substitute_forward(algebra, packed_, x, true);
    const auto go_back = [&](const Algebra<T>& own, Index first, Index count) {
      for (Index j = first; j < first + count && !interrupted(); j += kStrip) {
        const Index width = std::min(kStrip, first + count - j);
        const Matrix<T> strip{strips_ + (first * size), size, width, width};
        strip.assign(x.strip(j, width));
        substitute_back(own, strip);
        x.strip(j, width).assign(strip);
      }
    };
    algebra.share(x.columns, kStrip, size * size * x.columns / 2, go_back);
  }

 private:
  static constexpr Index kStrip = 256 / sizeof(T);

  void substitute_back(const Algebra<T>& algebra, const Matrix<T>& sides) const {
    for (Index i = sides.rows - 1; i >= 0; --i) {
      if (const Index terms = sides.rows - 1 - i; terms > 0)
        algebra.subtract_product(sides.row(i), packed_.part(i, i + 1, 1, terms),
                                 sides.from(i + 1, 0));
      sides.row(i).divide(packed_(i, i));
    }
  }

  LuFactoriser<T> factoriser_;
  Matrix<T> packed_;
  T* strips_;
};

}  // namespace samebits::detail

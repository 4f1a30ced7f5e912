// Householder reflectors, I - tau v v', with LAPACK's signs. Each vector is a row here, so a matrix
// is factored in its transpose. The first element of v is 1.
#pragma once

#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "backends/factors/exponents.h"
#include "backends/factors/products.h"

namespace samebits::detail {

/// Reflectors that are applied together. It is part of the order: another would change the bits.
inline constexpr Index kReflectorBlock = 32;

/// NaN, unless all are finite.
template <class T>
SAMEBITS_APART T largest_magnitude(const Matrix<T>& a) {
  T largest = 0;
  bool finite = true;
  (a.row_step == 1 ? a.transposed() : a).each([&](T x, Index, Index) {
    largest = std::max(largest, std::abs(x));
    finite &= std::abs(x) <= std::numeric_limits<T>::max();
  });
  return finite ? largest : std::numeric_limits<T>::quiet_NaN();
}

/// Multiplies by a power of two, in two steps, since the power itself may be out of range.
template <class T>
SAMEBITS_APART void scale_exponents(const Matrix<T>& a, int exponent) {
  const auto first = static_cast<T>(with_exponent_added(1, exponent / 2));
  const T second = exponent % 2 == 0 ? first : first * (exponent < 0 ? T{0.5} : T{2});
  a.each([first, second](T& x, Index, Index) { x = x * first * second; });
}

/// The reflector that takes a vector to (image, 0, 0, ...).
template <class T>
struct Reflector {
  T tau, image;
};

/// Replaces the row `x` by v.
template <class T>
SAMEBITS_APART Reflector<T> make_reflector(const Algebra<T>& algebra, const Matrix<T>& x) {
  using Limits = std::numeric_limits<T>;
  const Matrix<T> tail = x.from(0, 1);
  T& head = x(0, 0);
  T squares = algebra.dot(tail, tail);
  int exponent = 0;
  if (!(squares > Limits::min() / Limits::epsilon() && (head * head) + squares < Limits::max())) {
    const T largest = largest_magnitude(tail);
    if (largest == 0) return {0, std::exchange(head, T{1})};
    if (largest <= Limits::max() && std::abs(head) <= Limits::max())
      exponent = exponent_of(std::max(largest, std::abs(head)));
    scale_exponents(x, -exponent);
    squares = algebra.dot(tail, tail);
  }
  const T image = -std::copysign(std::sqrt((head * head) + squares), head);
  tail.divide(head - image);
  const T tau = (image - std::exchange(head, T{1})) / image;
  return {tau, exponent == 0 ? image : static_cast<T>(with_exponent_added(image, exponent))};
}

/// Makes and applies the reflectors of a matrix, in whose row j the v of reflector j starts at the
/// diagonal.
template <class T>
class Reflectors {
 public:
  /// For at most `count` reflectors of this `length`, which act on at most so many `rows`.
  SAMEBITS_DEVICE Reflectors(Scratch& scratch, Index count, Index length, Index rows)
      : v_(scratch.matrix<T>(std::min(count, Index{kReflectorBlock}), length)),
        y_(scratch.matrix<T>(v_.rows, length)),
        weights_(scratch, rows, length, v_.rows) {}

  /// Leaves R' in the lower triangle of `a`, and the tails of the v above it.
  SAMEBITS_APART void factorise(const Algebra<T>& algebra, const Matrix<T>& a, T* taus) const {
    const Index count = std::min(a.rows, a.columns);
    for (Index first = 0; first < count && !Algebra<T>::interrupted(); first += kReflectorBlock) {
      const Matrix<T> block =
          a.from(first, first).band(0, std::min(Index{kReflectorBlock}, count - first));
      for (Index j = 0; j < block.rows; ++j) {
        const Matrix<T> v = block.from(j, j).row(0);
        const auto [tau, image] = make_reflector(algebra, v);
        reflect(algebra, v, tau, block.from(j + 1, j));
        taus[first + j] = tau;
        v(0, 0) = image;
      }
      const Matrix<T> rest = a.from(first + block.rows, first);
      if (rest.rows > 0) reflect_together(algebra, unpack(block), taus + first, rest, false);
    }
  }

  /// Applies to each of `rows` all the reflectors of `a`, from the last: it becomes Q times itself.
  SAMEBITS_DEVICE void apply(const Algebra<T>& algebra, const Matrix<T>& a, const T* taus,
                             const Matrix<T>& rows) const {
    backwards(a, [&](Index first, const Matrix<T>& v) {
      reflect_together(algebra, v, taus + first, rows.from(0, first), true);
    });
  }

  /// Writes the first columns of Q as `rows`, of which there are no fewer than reflectors.
  SAMEBITS_APART void form(const Algebra<T>& algebra, const Matrix<T>& a, const T* taus,
                           const Matrix<T>& rows) const {
    rows.each([](T& x, Index i, Index j) { x = i == j ? 1 : 0; });
    backwards(a, [&](Index first, const Matrix<T>& v) {
      const Matrix<T> rest = rows.from(first + v.rows, first);
      if (rest.rows > 0) reflect_together(algebra, v, taus + first, rest, true);
      const Matrix<T> own = rows.from(first, first).band(0, v.rows);
      for (Index j = v.rows - 1; j >= 0; --j)
        reflect(algebra, v.from(j, j).row(0), taus[first + j], own.from(j, j));
    });
  }

 private:
  template <class Visit>
  SAMEBITS_DEVICE void backwards(const Matrix<T>& a, const Visit& visit) const {
    for (Index end = std::min(a.rows, a.columns); end > 0 && !Algebra<T>::interrupted();) {
      const Index first = (end - 1) / kReflectorBlock * kReflectorBlock;
      visit(first, unpack(a.from(first, first).band(0, end - first)));
      end = first;
    }
  }

  // With its zeros and ones.
  [[nodiscard]] SAMEBITS_DEVICE Matrix<T> unpack(const Matrix<T>& block) const {
    const Matrix<T> v = v_.part(0, 0, block.rows, block.columns);
    v.assign(block);
    for (Index j = 0; j < v.rows; ++j) {
      v.part(j, 0, 1, j).fill(0);
      v(j, j) = 1;
    }
    return v;
  }

  SAMEBITS_APART static void reflect(const Algebra<T>& algebra, const Matrix<T>& v, T tau,
                                     const Matrix<T>& rows) {
    if (tau == 0) return;
    algebra.share(rows.rows, 1, 2 * rows.rows * rows.columns,
                  [&](const Algebra<T>& own, Index first, Index count) {
                    for (Index i = first; i < first + count; ++i) {
                      T weight = tau * own.dot(rows.row(i), v);
                      own.subtract_product(rows.row(i), {&weight, 1, 1, 1}, v);
                    }
                  });
  }

  // The reflectors take a row x to x + (x v') y, for the matrix y that is found here: Bischof and
  // Van Loan's WY form. A small matrix does not repay finding it.
  SAMEBITS_APART void reflect_together(const Algebra<T>& algebra, const Matrix<T>& v, const T* taus,
                                       const Matrix<T>& rows, bool from_last) const {
    if (rows.rows * rows.columns <= kMostUnblocked) {
      for (Index done = 0; done < v.rows; ++done) {
        const Index j = from_last ? v.rows - 1 - done : done;
        reflect(algebra, v.from(j, j).row(0), taus[j], rows.from(0, j));
      }
      return;
    }
    const Matrix<T> y = y_.part(0, 0, v.rows, v.columns);
    y.assign(v);
    for (Index done = 0; done < v.rows; ++done) {
      const Index j = from_last ? done : v.rows - 1 - done;
      const Index later = from_last ? 0 : j + 1;  // The first of those that act after j.
      std::array<T, kReflectorBlock> room{};
      const Matrix<T> overlaps{room.data(), 1, done, done};
      subtract_dots(algebra, overlaps, v.band(later, done), v.row(j));
      algebra.subtract_product(y.row(j), overlaps, y.band(later, done));
      y.row(j).multiply(-taus[j]);
    }
    const auto reflect_share = [&](const Algebra<T>& own, Index first, Index count) {
      // These rows are still in the cache for the second product.
      constexpr Index kBand = 96;
      for (Index i = first; i < first + count; i += kBand) {
        const Matrix<T> band = rows.band(i, std::min(Index{kBand}, first + count - i));
        own.subtract_product(band, weights_.negated(own, band, v.transposed(), i), y);
      }
    };
    algebra.share(rows.rows, algebra.kShareUnit, 2 * rows.rows * v.rows * v.columns, reflect_share);
  }

  static constexpr Index kMostUnblocked = 4096;  // Elements. It is part of the order.

  Matrix<T> v_, y_;
  LeafProducts<T> weights_;
};

}  // namespace samebits::detail

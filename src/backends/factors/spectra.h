// Eigenvalues and singular values, and their vectors.
#pragma once

#include <utility>

#include "backends/factors/reductions.h"

namespace samebits::detail {

/// A square matrix whose rows take rotations. It lies in narrow strips, and many sweeps are saved
/// up, so that a strip takes them all while it is in the cache.
template <class T>
class RotatedRows {
 public:
  /// Unless it is `wanted`, it only has room to drop a sweep in.
  SAMEBITS_DEVICE RotatedRows(Scratch& scratch, Index size, bool wanted)
      : size_(wanted ? size : 0),
        room_(wanted ? std::min(Index{kSweeps}, 2 * size) : 1),
        elements_(scratch.take<T>(size_ * size_)),
        sweeps_(scratch.take<Sweep>(room_)),
        given_(scratch.take<Rotation<double>>(room_ * size)),
        rounded_(scratch.take<Rotation<T>>(room_ * size_)) {}

  SAMEBITS_DEVICE void start(const Algebra<T>& algebra, const Matrix<T>& rows) {
    algebra_ = algebra;
    sweep_count_ = rotation_count_ = 0;
    for (Index j = 0; j < size_; j += kStrip) strip(j).assign(rows.from(0, j));
  }

  SAMEBITS_DEVICE static bool interrupted() { return Algebra<T>::interrupted(); }

  /// Room for the rotations of a sweep, which are written before the next call.
  SAMEBITS_DEVICE Rotation<double>* next(const Sweep& sweep) {
    if (sweep_count_ == room_) catch_up();
    sweeps_[sweep_count_++] = sweep;
    return given_ + std::exchange(rotation_count_, rotation_count_ + sweep.count);
  }

  /// Writes the rows in this `order`.
  SAMEBITS_DEVICE void finish(const Index* order, const Matrix<T>& rows) {
    catch_up();
    for (Index j = 0; j < size_; j += kStrip) {
      const Matrix<T> own = strip(j);
      for (Index i = 0; i < size_; ++i) rows.part(i, j, 1, own.columns).assign(own.row(order[i]));
    }
  }

 private:
  [[nodiscard]] SAMEBITS_DEVICE Matrix<T> strip(Index first) const {
    const Index width = std::min(Index{kStrip}, size_ - first);
    return {elements_ + (first * size_), size_, width, width};
  }

  SAMEBITS_APART void catch_up() {
    for (Index i = 0; size_ > 0 && i < rotation_count_; ++i)
      rounded_[i] = {static_cast<T>(given_[i].cosine), static_cast<T>(given_[i].sine)};
    const auto rotate = [&](const Algebra<T>& own, Index first, Index count) {
      for (Index j = first; j < first + count; j += kStrip) {
        const Matrix<T> all = strip(j);
        const Rotation<T>* rotations = rounded_;
        for (Index number = 0; number < sweep_count_; ++number) {
          const Sweep& sweep = sweeps_[number];
          own.rotate({all.at(sweep.first), sweep.count + 1, all.columns, sweep.step * all.row_step},
                     rotations);
          rotations += sweep.count;
        }
      }
    };
    algebra_.share(size_, kStrip, 4 * rotation_count_ * size_, rotate);
    sweep_count_ = rotation_count_ = 0;
  }

  static constexpr Index kStrip = 4 * kCacheLine / sizeof(T);
  static constexpr Index kSweeps = 64;

  Index size_, room_;
  T* elements_;
  Sweep* sweeps_;
  Rotation<double>* given_;
  Rotation<T>* rounded_;
  Algebra<T> algebra_{};
  Index sweep_count_ = 0, rotation_count_ = 0;
};

/// What both decompositions keep of their values.
template <class T>
struct Spectrum {
  Diagonals diagonals;
  Index* order;
  int exponent = 0;

  SAMEBITS_DEVICE Spectrum(Scratch& scratch, Index size)
      : diagonals{scratch.take<double>(size), scratch.take<double>(size), size},
        order(scratch.take<Index>(size)) {}

  /// Scales `a` as high as its sums of squares allow, which leaves the most room for small values.
  /// Returns whether it is finite.
  SAMEBITS_DEVICE bool scale(const Matrix<T>& a) {
    const T largest = largest_magnitude(a);
    if (std::isnan(largest)) return false;
    exponent = largest == 0 ? 0 : exponent_of(largest) - (sizeof(T) == 8 ? 480 : 40);
    scale_exponents(a, -exponent);
    return true;
  }

  /// Orders the values by rising `key`, and equal ones as they lie.
  template <class Key>
  SAMEBITS_DEVICE void sort(const Key& key) const {
    for (Index i = 0; i < diagonals.size; ++i) order[i] = i;  // Valid places, even beside a NaN.
    for (Index i = 0; i < diagonals.size; ++i) {
      const double own = key(diagonals.main[i]);
      Index rank = 0;
      for (Index j = 0; j < diagonals.size; ++j) {
        const double other = key(diagonals.main[j]);
        rank += static_cast<Index>(j < i ? !(own < other) : other < own);
      }
      order[rank] = i;
    }
  }

  [[nodiscard]] SAMEBITS_DEVICE T value(Index i) const {
    return static_cast<T>(with_exponent_added(diagonals.main[order[i]], exponent));
  }
};

/// Whether the first of the largest elements of a row is negative.
template <class T>
SAMEBITS_DEVICE bool points_backward(const Matrix<T>& row) {
  T largest = row(0, 0);
  row.each([&](T x, Index, Index) { largest = std::abs(largest) < std::abs(x) ? x : largest; });
  return largest < 0;
}

/// Writes Q', for reflectors that start one place after the diagonal.
template <class T>
SAMEBITS_DEVICE void form_shifted(const Algebra<T>& algebra, const Reflectors<T>& reflectors,
                                  const Matrix<T>& a, const T* taus, const Matrix<T>& rows) {
  rows.row(0).fill(0);
  rows.strip(0, 1).fill(0);
  rows(0, 0) = 1;
  reflectors.form(algebra, a.from(0, 1), taus, rows.from(1, 1));
}

template <class T>
class EighFactoriser {
 public:
  SAMEBITS_DEVICE EighFactoriser(Scratch& scratch, Index size, Index vectors)
      : spectrum_(scratch, size),
        work_(scratch.matrix<T>(size, size)),
        taus_(scratch.take<T>(size)),
        held_(scratch, size),
        reflectors_(scratch, vectors, size, size),
        vectors_(scratch, size, vectors > 0) {}

  SAMEBITS_DEVICE void run(const Algebra<T>& algebra, const Matrix<T>& a, const Matrix<T>& packed) {
    if (!solve(algebra, a, packed)) packed.fill(std::numeric_limits<T>::quiet_NaN());
  }

 private:
  SAMEBITS_DEVICE bool solve(const Algebra<T>& algebra, const Matrix<T>& a,
                             const Matrix<T>& packed) {
    work_.assign(a.transposed());
    for (Index i = 1; i < a.rows; ++i) work_.part(i, 0, 1, i).fill(0);
    if (!spectrum_.scale(work_)) return false;
    tridiagonalise(algebra, work_, held_, spectrum_.diagonals, taus_);
    const Matrix<T> vectors = packed.from(0, 1);
    if (vectors.columns > 0) form_shifted(algebra, reflectors_, work_, taus_, vectors);
    vectors_.start(algebra, vectors);
    if (Algebra<T>::interrupted() ||
        !diagonalise_symmetric(spectrum_.diagonals, std::numeric_limits<T>::epsilon(), vectors_))
      return false;
    spectrum_.sort([](double value) { return value; });
    vectors_.finish(spectrum_.order, vectors);
    for (Index i = 0; i < a.rows; ++i) {
      packed(i, 0) = spectrum_.value(i);
      if (vectors.columns > 0 && points_backward(vectors.row(i))) vectors.row(i).multiply(-1);
    }
    return true;
  }

  Spectrum<T> spectrum_;
  Matrix<T> work_;
  T* taus_;
  HeldBack<T> held_;
  Reflectors<T> reflectors_;
  RotatedRows<T> vectors_;
};

/// The matrix has no more columns than rows. A tall one is first reduced to its square factor R.
template <class T>
class SvdFactoriser {
 public:
  SAMEBITS_DEVICE SvdFactoriser(Scratch& scratch, Index rows, Index size, Index vectors)
      : spectrum_(scratch, size),
        tall_(scratch.matrix<T>(rows > size ? size : 0, rows)),
        work_(scratch.matrix<T>(size, size)),
        lefts_(scratch.matrix<T>(size, size)),
        taus_(scratch.matrix<T>(3, size)),
        held_(scratch, size),
        products_(scratch, 1, size, size),
        reflectors_(scratch, size, rows, size),
        left_(scratch, size, vectors > 0),
        right_(scratch, size, vectors > 0) {}

  SAMEBITS_DEVICE void run(const Algebra<T>& algebra, const Matrix<T>& a, const Matrix<T>& packed) {
    if (!make_square(algebra, a) || !solve(algebra, packed))
      packed.fill(std::numeric_limits<T>::quiet_NaN());
  }

 private:
  SAMEBITS_DEVICE bool make_square(const Algebra<T>& algebra, const Matrix<T>& a) {
    if (tall_.rows == 0) {
      work_.assign(a);
      return spectrum_.scale(work_);
    }
    tall_.assign(a.transposed());
    if (!spectrum_.scale(tall_)) return false;
    reflectors_.factorise(algebra, tall_, taus_.at(2));
    work_.assign(tall_.transposed());
    for (Index i = 1; i < work_.rows; ++i) work_.part(i, 0, 1, i).fill(0);
    return true;
  }

  SAMEBITS_DEVICE bool solve(const Algebra<T>& algebra, const Matrix<T>& packed) {
    const Index size = work_.rows;
    const bool has_vectors = packed.columns > 1;
    const Matrix<T> v = packed.strip(1, has_vectors ? size : 0), u = packed.from(0, 1 + v.columns);
    bidiagonalise(algebra, work_, held_, products_, spectrum_.diagonals, lefts_, taus_);
    if (has_vectors) {
      reflectors_.form(algebra, lefts_, taus_.at(0), u.strip(0, size));
      form_shifted(algebra, reflectors_, work_, taus_.at(1), v);
    }
    left_.start(algebra, u);
    right_.start(algebra, v);
    if (Algebra<T>::interrupted() ||
        !diagonalise_bidiagonal(spectrum_.diagonals, std::numeric_limits<T>::epsilon(), left_,
                                right_))
      return false;
    spectrum_.sort([](double value) { return -std::abs(value); });
    left_.finish(spectrum_.order, u);
    right_.finish(spectrum_.order, v);
    for (Index i = 0; i < size; ++i) {
      const T value = spectrum_.value(i);
      packed(i, 0) = std::abs(value);
      if (!has_vectors) continue;
      const bool turns = points_backward(v.row(i));
      if (turns) v.row(i).multiply(-1);
      if (turns != std::signbit(value)) u.part(i, 0, 1, size).multiply(-1);
    }
    if (has_vectors && tall_.rows > 0) {
      u.from(0, size).fill(0);
      reflectors_.apply(algebra, tall_, taus_.at(2), u);
    }
    return true;
  }

  Spectrum<T> spectrum_;
  Matrix<T> tall_, work_, lefts_, taus_;
  HeldBack<T> held_;
  LeafProducts<T> products_;
  Reflectors<T> reflectors_;
  RotatedRows<T> left_, right_;
};

}  // namespace samebits::detail

// The implicit QR iterations that make a tridiagonal or a bidiagonal matrix diagonal. They take
// little time beside the vectors, so they are in f64 for both dtypes.
#pragma once

#include <cmath>
#include <limits>
#include <utility>

#include "backends/factors/matrix.h"

namespace samebits::detail {

/// `off[i]` lies between `main[i]` and `main[i + 1]`.
struct Diagonals {
  double* main;
  double* off;
  Index size;
};

/// A chain of rotations of neighbouring vectors: `count` of them, from `first` on, by a `step` of 1
/// or -1.
struct Sweep {
  Index first, step, count;
};

using DoubleLimits = std::numeric_limits<double>;

// The rotation that takes (f, g) to (length, 0).
struct Givens {
  double cosine = 1, sine = 0, length;

  SAMEBITS_DEVICE Givens(double f, double g) : length(f) {
    if (g == 0) return;
    double squares = (f * f) + (g * g), scale = 1;
    if (squares < 0x1p-960 || squares > 0x1p1020) {
      scale = squares < 1 ? 0x1p-600 : 0x1p600;
      f /= scale;
      g /= scale;
      squares = (f * f) + (g * g);
    }
    const double root = std::copysign(std::sqrt(squares), f);
    cosine = f / root;
    sine = g / root;
    length = root * scale;
  }

  [[nodiscard]] SAMEBITS_DEVICE Rotation<double> rotation() const { return {cosine, sine}; }
};

SAMEBITS_INLINE double length_of(double f, double g) { return std::abs(Givens(f, g).length); }

// A part of the matrix with no zero off its diagonal, seen from the end at which its sweeps start.
// That is the larger end, which keeps the small values of a graded matrix.
struct Unreduced {
  Diagonals matrix;
  Sweep sweep;
  int stalls;  // Sweeps since it last shrank.

  [[nodiscard]] SAMEBITS_DEVICE double& d(Index i) const {
    return matrix.main[sweep.first + (i * sweep.step)];
  }
  [[nodiscard]] SAMEBITS_DEVICE double& e(Index i) const {
    return matrix.off[sweep.first + (i * sweep.step) - (sweep.step < 0 ? 1 : 0)];
  }
};

// Calls `advance` on the last such part, to split or sweep it, until none is left.
template <class Vectors, class Advance>
SAMEBITS_DEVICE bool until_diagonal(const Diagonals& matrix, const Advance& advance) {
  // About one rotation for each element is usual.
  Index rotations_left = 30 * (matrix.size + 10) * (matrix.size + 10);
  Index old_first = 0, old_end = 0;
  bool reversed = false;
  int stalls = 0;
  for (Index end = matrix.size; end > 1;) {
    Index first = end - 1;
    while (first > 0 && matrix.off[first - 1] != 0) --first;
    const Index count = end - 1 - first;
    if (count == 0) {
      --end;
      continue;
    }
    if (first >= old_end || end <= old_first)
      reversed = std::abs(matrix.main[first]) < std::abs(matrix.main[end - 1]);
    stalls = first == old_first && end == old_end ? stalls + 1 : 0;
    old_first = first;
    old_end = end;
    rotations_left -= count;
    if (rotations_left < 0 || (count > 32 && Vectors::interrupted())) return false;
    const Sweep sweep{reversed ? end - 1 : first, reversed ? -1 : 1, count};
    advance(Unreduced{matrix, sweep, stalls});
  }
  return true;
}

SAMEBITS_INLINE bool split_symmetric(const Unreduced& part, double tolerance) {
  // In a steeply graded matrix a sweep can fade out before it reaches the end. Such a part is then
  // judged by its largest element.
  constexpr int kPatience = 30;
  double floor = 0;
  for (Index i = 0; part.stalls > kPatience && i < part.sweep.count; ++i)
    floor = std::max({floor, std::abs(part.d(i)), std::abs(part.d(i + 1)), std::abs(part.e(i))});
  floor = (floor * tolerance * floor * tolerance) + DoubleLimits::min();
  bool splits = false;
  for (Index i = 0; i < part.sweep.count; ++i) {
    double& e = part.e(i);
    if (e * e > std::abs(part.d(i) * tolerance * (part.d(i + 1) * tolerance)) + floor) continue;
    e = 0;
    splits = true;
  }
  return splits;
}

SAMEBITS_INLINE void sweep_symmetric(const Unreduced& part, Rotation<double>* rotations) {
  const Index last = part.sweep.count;
  // The tangent of the rotation that makes the last 2 x 2 diagonal. It gives Wilkinson's shift.
  const double gap = (part.d(last - 1) - part.d(last)) / (2 * part.e(last - 1));
  const double tangent = 1 / (gap + std::copysign(length_of(gap, 1), gap));
  const double shift = part.d(last) - (tangent * part.e(last - 1));
  if (last == 1) {
    rotations[0] = Givens(1, tangent).rotation();
    part.d(0) += tangent * std::exchange(part.e(0), 0);
    part.d(1) = shift;
    return;
  }
  double f = part.d(0) - shift, cosine = 1, sine = 1, moved = 0;
  for (Index i = 0; i < last; ++i) {
    const double e = cosine * part.e(i);
    const Givens turn(f, sine * part.e(i));
    rotations[i] = turn.rotation();
    cosine = turn.cosine;
    sine = turn.sine;
    if (i > 0) part.e(i - 1) = turn.length;
    const double d = part.d(i) - moved;
    const double mixed = ((part.d(i + 1) - d) * sine) + (2 * cosine * e);
    moved = sine * mixed;
    part.d(i) = d + moved;
    f = (cosine * mixed) - e;
  }
  part.d(last) -= moved;
  part.e(last - 1) = f;
}

// What follows is from Demmel and Kahan, "Accurate singular values of bidiagonal matrices" (1990).

// Estimates the least singular value over the largest. If it splits the part, it returns -1.
SAMEBITS_INLINE double split_bidiagonal(const Unreduced& part, double tolerance) {
  constexpr double kFloor = DoubleLimits::min() / DoubleLimits::epsilon();
  const Index last = part.sweep.count;
  const auto drops = [&](Index i, double beside) {
    if (std::abs(part.e(i)) <= (tolerance * beside) + kFloor) part.e(i) = 0;
    return part.e(i) == 0;
  };
  if (drops(last - 1, std::abs(part.d(last)))) return -1;
  double bound = std::abs(part.d(0)), least = bound, largest = bound;
  for (Index i = 0; i < last; ++i) {
    if (drops(i, bound)) return -1;
    const double d = std::abs(part.d(i + 1)), e = std::abs(part.e(i));
    bound = d * (bound / (bound + e));
    least = std::min(least, bound);
    largest = std::max({largest, d, e});
  }
  return least / largest;
}

// It subtracts nothing, so even the smallest values keep their digits.
SAMEBITS_INLINE void sweep_without_shift(const Unreduced& part, Rotation<double>* lefts,
                                         Rotation<double>* rights) {
  const Index last = part.sweep.count;
  Givens left(1, 0), right(1, 0);
  for (Index i = 0; i < last; ++i) {
    right = Givens(part.d(i) * right.cosine, part.e(i));
    if (i > 0) part.e(i - 1) = left.sine * right.length;
    left = Givens(left.cosine * right.length, part.d(i + 1) * right.sine);
    part.d(i) = left.length;
    lefts[i] = left.rotation();
    rights[i] = right.rotation();
  }
  const double end = part.d(last) * right.cosine;
  part.d(last) = end * left.cosine;
  part.e(last - 1) = end * left.sine;
}

SAMEBITS_INLINE void sweep_with_shift(const Unreduced& part, Rotation<double>* lefts,
                                      Rotation<double>* rights) {
  const Index last = part.sweep.count;
  // The smaller singular value of the last 2 x 2.
  const double above = std::abs(part.d(last - 1)), below = std::abs(part.d(last));
  const double larger =
      (length_of(above + below, part.e(last - 1)) + length_of(above - below, part.e(last - 1))) / 2;
  const double shift = above / larger * below;
  double f = (std::abs(part.d(0)) - shift) * (std::copysign(1.0, part.d(0)) + (shift / part.d(0)));
  double bulge = part.e(0);
  for (Index i = 0; i < last; ++i) {
    const Givens right(f, bulge);
    if (i > 0) part.e(i - 1) = right.length;
    const double d = (right.cosine * part.d(i)) + (right.sine * part.e(i));
    const double e = (right.cosine * part.e(i)) - (right.sine * part.d(i));
    const double next = right.cosine * part.d(i + 1);
    const Givens left(d, right.sine * part.d(i + 1));
    part.d(i) = left.length;
    f = (left.cosine * e) + (left.sine * next);
    part.d(i + 1) = (left.cosine * next) - (left.sine * e);
    if (i + 1 < last) {
      bulge = left.sine * part.e(i + 1);
      part.e(i + 1) *= left.cosine;
    }
    lefts[i] = left.rotation();
    rights[i] = right.rotation();
  }
  part.e(last - 1) = f;
}

// These leave the values in `main`, in no order, and the singular values with any signs. `epsilon`
// is that of the dtype. They return false if they were interrupted or reached their limit of work.

template <class Vectors>
SAMEBITS_DEVICE bool diagonalise_symmetric(const Diagonals& matrix, double epsilon,
                                           Vectors& vectors) {
  return until_diagonal<Vectors>(matrix, [&](const Unreduced& part) {
    if (!split_symmetric(part, epsilon / 2)) sweep_symmetric(part, vectors.next(part.sweep));
  });
}

template <class Vectors>
SAMEBITS_DEVICE bool diagonalise_bidiagonal(const Diagonals& matrix, double epsilon, Vectors& left,
                                            Vectors& right) {
  return until_diagonal<Vectors>(matrix, [&](const Unreduced& part) {
    // No shift can part values that differ by a few roundings, so the tolerance gives way.
    const double spread = split_bidiagonal(part, epsilon * std::min(1 + part.stalls, 64));
    if (spread < 0) return;
    Rotation<double>* lefts = left.next(part.sweep);
    Rotation<double>* rights = right.next(part.sweep);
    // Seen from its other end, the matrix is transposed.
    if (part.sweep.step < 0) std::swap(lefts, rights);
    // A shift costs each value a rounding of the largest. It may cost the least so many of its own.
    const double allowed = 100 * static_cast<double>(matrix.size);
    const bool shifts = spread * allowed * epsilon > DoubleLimits::epsilon();
    if (shifts) return sweep_with_shift(part, lefts, rights);
    sweep_without_shift(part, lefts, rights);
  });
}

}  // namespace samebits::detail

// The implicit QR iterations that make a tridiagonal or a bidiagonal matrix diagonal. They take
// little time beside the vectors, so they are in f64 for both dtypes.
#pragma once

#include "backends/host/factors/matrix.h"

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

/// The vectors of one side, which take the rotations.
class SweepTarget {
 public:
  /// Room for the rotations of a sweep, which are written before the next call.
  virtual Rotation<double>* next(const Sweep& sweep) = 0;

 protected:
  ~SweepTarget() = default;
};

// These leave the values in `main`, in no order, and the singular values with any signs. `epsilon`
// is that of the dtype. They return false if they were interrupted or reached their limit of work.
bool diagonalise_symmetric(const Diagonals& matrix, double epsilon, SweepTarget& vectors);
bool diagonalise_bidiagonal(const Diagonals& matrix, double epsilon, SweepTarget& left,
                            SweepTarget& right);

}  // namespace samebits::detail

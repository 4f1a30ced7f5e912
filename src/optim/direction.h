#pragma once

#include <optional>

#include "optim/compact_form.h"
#include "optim/preconditioner.h"

namespace samebits::detail {

/// How long a step is while nothing is known of the curvature. It keeps within each of these limits
/// that is not 0.
struct FirstStep {
  double length = 0;       ///< In the preconditioner's norm.
  double improvement = 0;  ///< The decrease that the slope promises.

  [[nodiscard]] bool is_set() const { return length > 0 || improvement > 0; }
};

/// The L-BFGS direction. The history is the rows of one matrix: each step and its
/// preconditioned change of gradient, and last the preconditioned gradient. An iteration passes
/// over it twice, once for its products with the gradient and once to combine its rows.
///
/// Gradients are multiplied by a `unit`, a power of two, before they enter any product.
class LbfgsDirection {
 public:
  struct Proposal {
    double slope;   ///< Of the scaled function, along the direction.
    bool informed;  ///< False if the direction's length is only a guess.
  };

  /// With `projected`, the direction opposes another vector than the gradient, and variables that a
  /// step left in place are kept out of its pair.
  LbfgsDirection(VectorSpace space, int history, Preconditioner* preconditioner, bool projected);

  /// Forgets the history. The directions will oppose `steepest`.
  void restart(Region steepest, double unit);

  /// Takes in a step. `rebuilt` says that the preconditioner has changed.
  void advance(const Iterate& from, const Iterate& to, Region steepest, bool rebuilt);

  /// Makes the next direction one of this length, whatever is known.
  void forget_scale() { scale_ = 0; }

  /// Writes the direction from `x`, and the point at its end.
  Proposal propose(const FirstStep& first, Region x, Region direction, Region end);

  [[nodiscard]] int pairs() const { return form_.count(); }

  /// g'Mg of the scaled gradient.
  [[nodiscard]] double gradient_norm() const { return products_.values[2 * capacity_]; }

  void transfer(Snapshot& snapshot);

 private:
  [[nodiscard]] Region rows(Index first, Index count = 1) const {
    return history_.memory.part(first * bytes_, count * bytes_);
  }
  [[nodiscard]] Region preconditioned_gradient() const { return rows(2 * capacity_); }
  [[nodiscard]] Region change(Index slot) const;
  [[nodiscard]] Region scaled_gradient() const;
  void apply(Region vector, Region product);
  void precondition(const Tensor& changes, Index slot, bool rebuilt);
  void measure(Region vector, Index slot);
  void erase(Index slot);

  VectorSpace space_;
  Index capacity_, bytes_;
  Preconditioner* preconditioner_;
  bool projected_;
  Vector history_;
  // With a preconditioner: the changes of gradient, the scaled gradient, and a spare.
  std::optional<Vector> changes_;
  Scalars unit_, weights_,
      products_;  // The last are those of the rows, then two of one pair's own.
  Function rescale_, differences_, measure_, combine_;
  Function subtract_, gram_;

  CompactForm form_;
  std::vector<double> pair_products_;
  double scale_ = 0;  // The multiple of M that the update starts from; 0 while it is unknown.
};

}  // namespace samebits::detail

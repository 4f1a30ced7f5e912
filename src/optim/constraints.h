#pragma once

#include "optim/snapshot.h"
#include "optim/vectors.h"

namespace samebits::detail {

/// Box bounds and an L1 term. Both cut space into boxes in which the function is smooth: an L1 term
/// does so at zero, as in OWL-QN (Andrew and Gao, 2007). A step stays in one box. It follows its
/// direction, and each variable stops exactly at the wall that it meets.
class Constraints {
 public:
  struct Terms {
    Tensor lower{}, upper{}, l1{};  ///< Unpadded vectors, or empty handles.

    [[nodiscard]] bool any() const { return lower || upper || l1; }
  };

  struct Path {
    double slope;
    double first_bend;  ///< The step at which a variable first stops.
    bool trimmed = false;
  };

  struct Reading {
    double penalty;   ///< The L1 term.
    double slope;     ///< Along the path, beyond this step.
    double promised;  ///< The change that the gradient at the path's start predicts.
    bool finite;      ///< Whether the gradient is, wherever it leads inwards.
  };

  Constraints(VectorSpace space, const Terms& terms);

  /// Moves a point into the bounds.
  void confine(Region x);

  /// Chooses the box for the steps from a new point.
  void stand_at(const Iterate& at);

  /// The subgradient that is nearest to zero there, and 1 for each variable that may move.
  [[nodiscard]] Region steepest() const { return steepest_; }
  [[nodiscard]] Region free() const { return free_; }

  /// Removes from `direction` whatever would leave the box at once.
  Path trim(Region x, Region direction);

  /// Fixes the variables that were trimmed, until the next point.
  void pin(Region direction);

  void move(Region x, Region direction, double step, Region to);

  /// Measures the point of the last move.
  Reading read(Region x, Region direction, const Iterate& trial);

  void transfer(Snapshot& snapshot);

 private:
  Vector steepest_, free_;
  Vector low_, high_;  // The box.
  Vector stops_;       // The step at which each variable meets its wall.
  Vector untrimmed_;
  Scalars step_, path_, reading_;
  CachedFunction confine_, stand_at_, trim_, pin_, move_, read_;
};

}  // namespace samebits::detail

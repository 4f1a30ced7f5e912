#pragma once

#include "optim/direction.h"
#include "samebits/types.h"

namespace samebits::detail {

/// The self-scaled BFGS and Broyden directions, which keep the whole inverse Hessian H. An
/// iteration passes over it once: the pass applies the update of the step before, and multiplies by
/// the new vectors. The preconditioner is read only at a restart.
class DenseDirection final : public Direction {
 public:
  DenseDirection(VectorSpace space, Update update, Preconditioner* preconditioner, bool projected);

  void restart(Region steepest, double unit) override;
  void advance(const Iterate& from, const Iterate& to, Region steepest, bool rebuilt) override;
  void forget_scale() override { scale_ = 0; }
  Proposal propose(const FirstStep& first, Region x, Region direction, Region end) override;
  [[nodiscard]] int pairs() const override { return pairs_; }
  [[nodiscard]] double gradient_norm() const override { return norm_; }
  void transfer(Snapshot& snapshot) override;

 private:
  struct Change;

  [[nodiscard]] Change change_for(double slope_before);
  void defer(const Change& change);

  VectorSpace space_;
  Update update_;
  Preconditioner* preconditioner_;
  Vector inverse_;
  Vector s_, y_, g_, hy_, hg_;  // The step, its change of gradient, the gradient, and products.
  Vector terms_;                // The three vectors of the update that H has yet to get.
  Vector descent_;              // Hg, with that update.
  Scalars unit_, change_, products_, factor_, figure_;
  CachedFunction rescale_, differences_, slope_, pass_, measure_, defer_, propose_;
  int pairs_ = 0;
  double norm_ = 0;   // g'Hg.
  double scale_ = 0;  // The multiple of H that a step takes; 0 while it is unknown.
};

}  // namespace samebits::detail

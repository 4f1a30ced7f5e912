#pragma once

#include <functional>

#include "optim/lbfgs_direction.h"

namespace samebits::detail {

/// L-BFGS as PyTorch's class has it: a few iterations at each call, with absolute tolerances.
/// Between calls the point and the function may both change, so each call evaluates afresh, and
/// only the history is carried over.
class Stepper {
 public:
  struct Options {
    double rate;  ///< The step, or the search's first, as a multiple of the direction.
    bool searches;
    Index max_iterations, max_evaluations;
    double gradient_tolerance, change_tolerance;
  };

  /// Writes the gradient and returns the value.
  using Evaluate = std::function<double(const Iterate&)>;

  Stepper(VectorSpace space, int history);

  /// To be written before each call, and read after it, even if `evaluate` threw.
  [[nodiscard]] Region point() const { return space_.unpadded(current_.x); }

  /// Where the latest step began. An `evaluate` that moves its point moves this alike.
  [[nodiscard]] Region origin() const { return space_.unpadded(previous_.x); }

  void run(const Evaluate& evaluate, const Options& options);

  [[nodiscard]] Index iterations() const { return iterations_; }
  [[nodiscard]] Index evaluations() const { return evaluations_; }

  void transfer(Snapshot& snapshot);

  /// For a state whose other fields are not these. The point is the caller's, so only the counts
  /// are taken.
  void restore_point(Snapshot& snapshot) {
    snapshot.first_fields("steps", iterations_, evaluations_);
  }

 private:
  class Call;

  double largest_of(Region vector);
  void move(double step, Region to);
  double aim(double gradient_size);

  VectorSpace space_;
  Point previous_, current_, trial_;  // The direction starts from the first.
  Vector direction_;
  Scalars step_, figure_;
  CachedFunction slope_, move_, largest_;
  LbfgsDirection rule_;

  Index iterations_ = 0, evaluations_ = 0;
  double unit_ = 0, norm_at_unit_ = 0;  // As in Optimiser. A unit of 0 asks for a restart.
  double unchecked_step_ = 0;           // The last call's last, if that was not evaluated.
  double share_ = 1;  // Of the rate, where a search ran out of evaluations and is to go on.
};

}  // namespace samebits::detail

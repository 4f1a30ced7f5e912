#pragma once

#include <optional>

#include "optim/preconditioner.h"

namespace samebits::detail {

/// How long a step is while nothing is known of the curvature. It keeps within each of these limits
/// that is not 0.
struct FirstStep {
  double length = 0;       ///< In the preconditioner's norm.
  double improvement = 0;  ///< The decrease that the slope promises.

  [[nodiscard]] bool is_set() const { return length > 0 || improvement > 0; }

  /// The multiple of Mg that makes it, given g'Mg of a gradient that was multiplied by `unit`.
  [[nodiscard]] double scale(double gradient_norm, double unit) const;
};

/// A quasi-Newton rule for the direction of the next step. It starts from a preconditioner M.
///
/// Gradients are multiplied by a `unit`, a power of two, before they enter any product. If it is
/// `projected`, the direction opposes another vector than the gradient, and variables that a step
/// left in place are kept out of its pair.
class Direction {
 public:
  struct Proposal {
    double slope;   ///< Of the scaled function, along the direction.
    bool informed;  ///< False if the direction's length is only a guess.
  };

  virtual ~Direction() = default;

  /// Forgets the history. The directions will oppose `steepest`.
  virtual void restart(Region steepest, double unit) = 0;

  struct Preview {
    double value, slope;
  };

  /// Each download makes the host wait for a device. So a rule may read a trial's value, its slope
  /// along `direction` and all that `advance` would need of it together. It is then asked at every
  /// trial.
  virtual std::optional<Preview> preview(const Iterate& /*from*/, const Iterate& /*to*/,
                                         Region /*direction*/, Region /*value*/) {
    return std::nullopt;
  }

  /// Takes in a step. `rebuilt` says that the preconditioner has changed.
  virtual void advance(const Iterate& from, const Iterate& to, Region steepest, bool rebuilt) = 0;

  /// Makes the next direction one of the first step's length, whatever is known.
  virtual void forget_scale() = 0;

  /// Writes the direction from `x`, and the point at its end.
  virtual Proposal propose(const FirstStep& first, Region x, Region direction, Region end) = 0;

  /// The steps that it has learned from.
  [[nodiscard]] virtual int pairs() const = 0;

  /// The scaled gradient's squared length, in a norm of the rule's own.
  [[nodiscard]] virtual double gradient_norm() const = 0;

  virtual void transfer(Snapshot& snapshot) = 0;
};

/// The unit for a gradient whose largest element has this size.
double unit_for(double size, DType dtype);

/// Whether a unit still serves, once the gradient's squared length has changed by this factor.
bool suits_unit(double drift, DType dtype);

/// Takes the new and the old point, the new and the old gradient, and the steepest vector. Gives
/// the step, and the change of gradient and the steepest vector times `unit`.
CachedFunction compile_differences(VectorSpace space, const Tensor& unit, bool projected);

/// Takes a vector, and gives it times `unit`.
CachedFunction compile_rescale(VectorSpace space, const Tensor& unit);

/// Whether a pair's y's is more than the rounding of the slope along its step, and it and its ratio
/// to y'My are in range.
bool is_usable_pair(double curvature, double norm, double slope, DType dtype);

}  // namespace samebits::detail

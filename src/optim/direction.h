#pragma once

#include <optional>
#include <vector>

#include "optim/preconditioner.h"
#include "runtime/function.h"

namespace samebits::detail {

/// A point and its gradient, in the back end's memory.
struct Iterate {
  Region x, gradient;
};

/// The L-BFGS direction in the compact form of Byrd, Nocedal and Schnabel (1994, theorem 2.2). Long
/// vectors are touched in two passes, one for their inner products and one to combine them; the
/// rest is arithmetic on small matrices.
///
/// With M the preconditioner, it keeps the steps S, the gradient changes Y and U = MY. Gradients
/// are multiplied by `unit`, a power of two, before they enter any product.
class CompactDirection {
 public:
  struct Proposal {
    double slope;       ///< Of the scaled function, along the direction.
    double step, size;  ///< The largest rescaled element of the direction and of the point.
    bool informed;      ///< False if the direction's length is only a guess.
  };

  /// `unit` is a stored scalar. `scale` weighs the elements for `step` and `size`.
  CompactDirection(const Tensor& like, int history, const Preconditioner* preconditioner,
                   const Tensor& unit, const Tensor& scale);

  /// Forgets the history and starts at `at`. Needed whenever the unit changes.
  void restart(const Iterate& at, double unit);

  /// Takes in the step from `from` to `to`. `rebuilt` says that the preconditioner has changed.
  void advance(const Iterate& from, const Iterate& to, bool rebuilt);

  /// Writes the direction from the latest point.
  Proposal propose(const Iterate& at, Region direction);

  [[nodiscard]] bool has_history() const { return !ages_.empty(); }

 private:
  [[nodiscard]] Region row(const Tensor& matrix, int slot) const;
  void measure(int slot, Region gradient);
  void solve_for_weights();

  DType dtype_;
  int capacity_;
  bool preconditioned_;
  Tensor s_, y_, u_;  // capacity x n. Without a preconditioner, U is Y.
  Tensor z_, spare_;  // M times the scaled gradient, and room for the next.
  Tensor weights_;    // The direction's coefficients: for S, for U, and for z.
  Tensor products_, figures_;
  Function scale_gradient_, differences_, inner_products_, combine_;
  std::optional<Function> precondition_;

  std::vector<int> ages_;        // The slots in use, oldest first.
  std::vector<double> sy_, yu_;  // By pairs of slots.
  std::vector<double> inner_;    // S y, Y u, S g and Y z, by slot.
  std::vector<double> coefficients_, work_;
  double unit_ = 1;
  double gamma_ = 0;  // The multiple of M that the update starts from; 0 while it is unknown.
};

}  // namespace samebits::detail

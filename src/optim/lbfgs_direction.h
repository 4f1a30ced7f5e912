#pragma once

#include <optional>

#include "optim/compact_form.h"
#include "optim/direction.h"

namespace samebits::detail {

/// The L-BFGS direction. The history is the rows of one matrix: each step and its
/// preconditioned change of gradient, and last the preconditioned gradient. An iteration passes
/// over it twice, once for its products with the gradient and once to combine its rows.
class LbfgsDirection final : public Direction {
 public:
  LbfgsDirection(VectorSpace space, int history, Preconditioner* preconditioner, bool projected);

  void restart(Region steepest, double unit) override;
  std::optional<Preview> preview(const Iterate& from, const Iterate& to, Region direction,
                                 Region value) override;
  void advance(const Iterate& from, const Iterate& to, Region steepest, bool rebuilt) override;
  void forget_scale() override { scale_ = 0; }
  Proposal propose(const FirstStep& first, Region x, Region direction, Region end) override;
  [[nodiscard]] int pairs() const override { return form_.count(); }
  [[nodiscard]] double gradient_norm() const override { return products_.values[2 * capacity_]; }
  void transfer(Snapshot& snapshot) override;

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
  void take_previewed(const std::vector<double>& figures, Index slot);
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
  CachedFunction rescale_, differences_, measure_, combine_;
  CachedFunction subtract_, gram_, preview_;
  std::optional<Scalars> previewed_;

  CompactForm form_;
  std::vector<double> pair_products_;
  double scale_ = 0;  // The multiple of M that the update starts from; 0 while it is unknown.
};

}  // namespace samebits::detail

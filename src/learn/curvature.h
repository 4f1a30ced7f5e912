#pragma once

#include <optional>

#include "learn/linear.h"
#include "optim/preconditioner.h"

namespace samebits::detail {

/// How much of the Hessian is kept, from the dearest to the cheapest.
enum class CurvatureForm : std::uint8_t {
  whole,
  class_blocks,  ///< One block for each class: what couples the classes is dropped.
  kronecker,     ///< Those blocks as multiples of one matrix, plus the penalty.
  diagonal,
};

/// The fullest form that is cheap beside the evaluations it saves. It depends on the shape alone.
CurvatureForm choose_curvature_form(Index rows, Index inputs, Index outputs);

/// The `auto` preconditioner of a linear model: the inverse of the loss's true curvature, penalty
/// included, rebuilt at iterations 0, 3, 6, 12, 24 and so on. The columns must be centred.
class CurvaturePreconditioner final : public Preconditioner {
 public:
  CurvaturePreconditioner(const Problem& problem, CurvatureForm form);

  [[nodiscard]] Tensor apply(const Tensor& vector) const override;
  Change refresh(Index iteration, Region point) override;

 private:
  const ObjectiveRule* objective_;
  Index outputs_;
  CurvatureForm form_;
  // What scales the curvature to a unit diagonal and, unless that is all of it, its Cholesky factor
  // and that transposed: a solve is fastest along columns.
  Tensors factors_;
  std::optional<Function> build_;
  Index next_build_ = 0;
};

}  // namespace samebits::detail

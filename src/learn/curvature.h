#pragma once

#include <memory>

#include "learn/hessian.h"
#include "optim/preconditioner.h"

namespace samebits::detail {

/// The fullest form that is cheap beside the evaluations it saves, or with `frugal` the fullest
/// whose cost is too small to notice. It depends on the shape alone.
CurvatureForm choose_curvature_form(Index rows, Index inputs, Index outputs, bool frugal = false);

/// The `auto` preconditioner of a linear model: the inverse of the loss's true curvature, penalty
/// included, rebuilt at iterations 0, 3, 6, 12, 24 and so on. The columns must be centred.
class CurvaturePreconditioner final : public Preconditioner {
 public:
  CurvaturePreconditioner(const Problem& problem, CurvatureForm form);

  [[nodiscard]] Tensor apply(const Tensor& vector) const override;
  Change refresh(Index iteration, Region point) override;

 private:
  Problem problem_;
  CurvatureForm form_;
  Tensor ridge_;
  Tensors factors_;
  std::unique_ptr<Function> build_;
  Index next_build_ = 0;
};

}  // namespace samebits::detail

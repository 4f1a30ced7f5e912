#pragma once

#include "graph/tensor.h"

namespace samebits::detail {

/// An estimate of the inverse Hessian, which L-BFGS takes as its starting matrix.
class Preconditioner {
 public:
  enum class Change : std::uint8_t {
    none,
    rebuilt,
    exact,  ///< It is now the inverse Hessian at this point, which no history can improve.
  };

  virtual ~Preconditioner() = default;

  /// The graph of its product with a vector. It is built once, so it must read whatever `refresh`
  /// changes from stored tensors.
  [[nodiscard]] virtual Tensor apply(const Tensor& vector) const = 0;

  /// Called at the start, as iteration 0, and at every accepted point.
  virtual Change refresh(Index iteration, Region point) = 0;
};

}  // namespace samebits::detail

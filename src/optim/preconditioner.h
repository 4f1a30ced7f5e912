#pragma once

#include <functional>

#include "optim/snapshot.h"
#include "optim/vectors.h"

namespace samebits::detail {

struct Arrival {
  Index iteration;
  Region point;
  /// Under bounds or an L1 term, 1 for each variable that may move and 0 for the rest.
  Region free{};
  bool closing = false;  ///< The run is converging fast, and has only a few steps left.
};

/// A symmetric positive definite estimate of the inverse Hessian, which L-BFGS takes as its
/// starting matrix.
class Preconditioner {
 public:
  enum class Change : std::uint8_t {
    none,
    rebuilt,
    exact,  ///< It is now the inverse Hessian at this point, which no history can improve.
  };

  virtual ~Preconditioner() = default;

  virtual void apply(Region vector, Region product) = 0;

  /// Called at the start, as iteration 0, and at every accepted point.
  virtual Change refresh(const Arrival& /*arrival*/) { return Change::none; }

  /// Whether it can follow a smaller set of free variables at once, and doing that.
  [[nodiscard]] virtual bool can_narrow() const { return false; }
  virtual void narrow(Region /*free*/) {}

  /// Whether its product with the gradient has the length of a good step, and not only the
  /// direction.
  [[nodiscard]] virtual bool has_scale() const { return false; }

  virtual void transfer(Snapshot& /*snapshot*/) {}
};

/// Compiles a product that is given as a graph. It reads whatever changes from stored tensors.
CachedFunction compile_product(VectorSpace space,
                               const std::function<Tensor(const Tensor&)>& product);

class DiagonalPreconditioner final : public Preconditioner {
 public:
  explicit DiagonalPreconditioner(const Tensor& stored_diagonal);

  void apply(Region vector, Region product) override { product_({vector, product}); }

 private:
  CachedFunction product_;
};

}  // namespace samebits::detail

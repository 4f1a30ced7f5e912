#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "samebits/network.h"

namespace samebits {

namespace detail {
struct PreconditionerRecipe;
}

/// A symmetric positive definite estimate of the inverse Hessian, up to a factor, for L-BFGS to
/// start from. It changes the path, and never the optimum. By default there is none.
class Preconditioner {
 public:
  /// Multiplies a vector by it, in place. An f32 vector is widened first.
  using Product = std::function<void(std::span<double>)>;

  /// From a network's outputs, rows by outputs, to each row's loss.
  using RowLoss = std::function<Tensor(const Tensor&)>;

  Preconditioner() = default;

  static Preconditioner diagonal(std::vector<double> elements);

  /// The product must stay the same throughout a run.
  static Preconditioner from_product(Product product);

  /// Kaldi's, for a network on the rows `x`. For each layer, a pass at the starting point collects
  /// A, the mean of [x;1][x;1]' over its inputs, and B, the mean of dd' over the derivatives at its
  /// outputs. Each gains `smoothing` times its mean diagonal on its diagonal. The product takes the
  /// layer's gradient G to B^-1 G A^-1.
  static Preconditioner scatter(Network network, Tensor x, RowLoss loss, double smoothing = 0.1);

  /// What `fit` uses for a network: factors like those, which the scale of no column affects, and
  /// which are rebuilt as the run goes on.
  static Preconditioner automatic(Network network, Tensor x, RowLoss loss);

  /// Builds it at `point`, for use by itself. One thread at a time may call the result.
  [[nodiscard]] Product at(std::span<const double> point) const;

  /// For the library itself.
  [[nodiscard]] inline auto recipe() const;

 private:
  explicit Preconditioner(detail::PreconditionerRecipe recipe);
  std::shared_ptr<const detail::PreconditionerRecipe> recipe_;
};

}  // namespace samebits

// The linear model and its training loss, as graphs.
#pragma once

#include "learn/objectives.h"
#include "runtime/function.h"

namespace samebits::detail {

/// x -> Wx + b.
struct Affine {
  Tensor weights;     ///< Outputs by inputs.
  Tensor intercepts;  ///< Outputs by 1.

  /// Takes rows by inputs, and gives rows by outputs. Saved models predict through this graph, so
  /// its operations are frozen.
  [[nodiscard]] Tensor operator()(const Tensor& x) const;

  /// The same map, for inputs from which the row `shift` has been subtracted.
  [[nodiscard]] Affine shifted(const Tensor& shift) const;

  /// As one vector: each output's weights, then its intercept.
  [[nodiscard]] Tensor flatten() const;
  static Affine unflatten(const Tensor& parameters, Index outputs);
};

/// Minimise (sum of weight * loss + l2 / 2 * |W|^2) / (sum of weight).
struct Problem {
  const ObjectiveRule* objective;
  Tensor x, y, weight;
  Index outputs;
  double l2;
  double total_weight;
  Index reference_class = 0;  ///< For softmax. Rounding is least if it is a common class.

  [[nodiscard]] DType dtype() const { return x.dtype(); }
  [[nodiscard]] Index rows() const { return x.shape()[0]; }
  [[nodiscard]] Index inputs() const { return x.shape()[1]; }
  [[nodiscard]] Index parameter_count() const { return outputs * (inputs() + 1); }
};

struct LossAndGradient {
  Tensor loss, gradient;
};

/// The margins that the loss sees. For softmax they may differ from the layer's by a number per
/// row.
Tensor training_margins(const Problem& problem, const Affine& layer);

/// Of a vector of parameters. Compiled, both take one pass over the rows.
LossAndGradient loss_and_gradient(const Problem& problem, const Tensor& parameters);

/// The compiled loss.
class LossFunction {
 public:
  explicit LossFunction(const Problem& problem);

  /// Writes the gradient and returns the loss.
  double operator()(Region parameters, Region gradient);

  [[nodiscard]] const ProgramStorage& program() const { return function_.program(); }

 private:
  Tensor loss_;
  Function function_;
};

}  // namespace samebits::detail

// The training loss, as a graph.
#pragma once

#include "learn/layers.h"
#include "learn/objectives.h"
#include "optim/vectors.h"

namespace samebits::detail {

/// Minimise (sum of weight * loss + l2 / 2 * |W|^2) / (sum of weight). The L1 term is the
/// optimiser's.
struct Problem {
  ObjectiveRule objective;
  Network network;
  Tensor x, y, weight;
  double l2;
  double total_weight;
  Tensor offset{};            ///< A column to add to the margins, or an empty handle.
  bool intercept = true;      ///< Without it, the intercepts are parameters that nothing reads.
  Index reference_class = 0;  ///< For softmax. Rounding is least if it is a common class.

  [[nodiscard]] DType dtype() const { return x.dtype(); }
  [[nodiscard]] Index rows() const { return x.shape()[0]; }
  [[nodiscard]] Index inputs() const { return network.inputs(); }
  [[nodiscard]] Index outputs() const { return network.layers().back().outputs; }
  [[nodiscard]] Index parameter_count() const { return network.parameter_count(); }
  /// One layer with several targets is trained as a network is.
  [[nodiscard]] bool is_linear() const { return network.layers().size() == 1 && y.shape()[1] == 1; }

  [[nodiscard]] Tensor with_offset(const Tensor& outputs) const;

  /// A column: each row's loss, from the network's outputs.
  [[nodiscard]] Tensor row_losses(const Tensor& outputs) const;
};

struct LossAndGradient {
  Tensor loss, gradient;
};

/// The margins that the loss sees, offset included. For softmax they may differ from the model's by
/// a number per row.
Tensor training_margins(const Problem& problem, const Affines& layers);

/// Of a vector of parameters. Compiled, both take one pass over the rows.
LossAndGradient loss_and_gradient(const Problem& problem, const Tensor& parameters);

/// For a log or identity link: the one output with which the predictions add up to the labels, or 0
/// if that is not finite. It has a row for each target.
Tensor level_of_labels(const Problem& problem);

/// A vector: what the size of each parameter costs, beside the mean loss.
Tensor l1_weights(const Problem& problem, double l1);

/// The compiled loss.
class LossFunction {
 public:
  explicit LossFunction(const Problem& problem);

  /// Writes the gradient and returns the loss.
  double operator()(Region parameters, Region gradient);

  [[nodiscard]] const ProgramStorage& program() const { return function_.program(); }

 private:
  Scalars loss_;
  Function function_;
};

}  // namespace samebits::detail

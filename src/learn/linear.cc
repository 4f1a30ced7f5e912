#include "learn/linear.h"

#include "autodiff/reverse.h"
#include "ops/ops.h"
#include "runtime/values.h"

namespace samebits::detail {
namespace {

Function compile_loss(const Problem& problem) {
  const Tensor parameters = placeholder(problem.dtype(), {problem.parameter_count()});
  const auto [loss, gradient] = loss_and_gradient(problem, parameters);
  return {{parameters}, {loss, gradient}};
}

}  // namespace

// W x' rather than x W', so that the weights' gradient comes out in their own layout.
Tensor Affine::operator()(const Tensor& x) const {
  return transpose(matmul(weights, transpose(x))) + transpose(intercepts);
}

Affine Affine::shifted(const Tensor& shift) const { return {weights, transpose((*this)(shift))}; }

Tensor Affine::flatten() const {
  const Tensor both = concatenate({weights, intercepts}, 1);
  return reshape(both, {both.size()});
}

Affine Affine::unflatten(const Tensor& parameters, Index outputs) {
  const Index inputs = (parameters.size() / outputs) - 1;
  const Tensor both = reshape(parameters, {outputs, inputs + 1});
  return {slice(both, 1, 0, inputs), slice(both, 1, inputs, inputs + 1)};
}

// Softmax depends only on the differences of a row's margins. Taken from one class's, that class
// needs no product with the data, forward or backward. On narrow rows the saving is less than the
// cost of putting its column back.
Tensor training_margins(const Problem& problem, const Affine& layer) {
  constexpr Index kWideRow = 32;
  if (problem.objective->link != Link::softmax || problem.inputs() < kWideRow)
    return layer(problem.x);
  const Index at = problem.reference_class;
  const Index classes = problem.outputs;
  const Tensor& all = layer.weights;
  const Tensor others = concatenate({slice(all, 0, 0, at), slice(all, 0, at + 1, classes)}, 0);
  const Tensor z = matmul(others - slice(all, 0, at, at + 1), transpose(problem.x));
  const Tensor zeros = full(problem.dtype(), {1, problem.rows()}, 0);
  const Tensor joined = concatenate({slice(z, 0, 0, at), zeros, slice(z, 0, at, classes - 1)}, 0);
  return transpose(joined + layer.intercepts);
}

LossAndGradient loss_and_gradient(const Problem& problem, const Tensor& parameters) {
  const Affine layer = Affine::unflatten(parameters, problem.outputs);
  Tensor total =
      dot(problem.weight, problem.objective->loss(training_margins(problem, layer), problem.y), 0);
  if (problem.l2 > 0)
    total = fma(problem.l2 / 2, sum(dot(layer.weights, layer.weights, 1), 0), total);
  const Tensors slopes = grad(total, {layer.weights, layer.intercepts});
  return {reshape(total, {}) / problem.total_weight,
          Affine{slopes[0], slopes[1]}.flatten() / problem.total_weight};
}

LossFunction::LossFunction(const Problem& problem)
    : loss_(allocate(problem.dtype(), {})), function_(compile_loss(problem)) {}

double LossFunction::operator()(Region parameters, Region gradient) {
  function_({parameters, memory_of(loss_), gradient});
  double loss = 0;
  read_values(memory_of(loss_), loss_.dtype(), {&loss, 1});
  return loss;
}

}  // namespace samebits::detail

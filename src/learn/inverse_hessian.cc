#include "learn/inverse_hessian.h"

#include "ops/ops.h"

namespace samebits::detail {
namespace {

// The factors are a form's own, then U and U' of a Cholesky factorisation (a solve is fastest along
// columns), then whether they are sound.
Tensors with_cholesky(Tensors own, const Tensor& matrices, const Tensor& ridge) {
  const DType dtype = matrices.dtype();
  const Tensor u = cholesky(matrices, least_ridge(dtype) / 8);
  // No exact pivot is below the ridge. One far below it was rounding, and has spoilt those after
  // it.
  const Tensor roots = dot(u, eye(dtype, u.shape()[1]), 2);
  own.insert(own.end(), {u, transpose(u, {0, 2, 1}), less(ridge / 4.0, square(-max(-roots)))});
  return own;
}

Tensor solve_cholesky(const Tensors& factors, const Tensor& vectors) {
  const auto by_columns = [&](int back) { return transpose(factors.end()[-back], {0, 2, 1}); };
  return solve_triangular(by_columns(2), solve_triangular(by_columns(3), vectors, false), true);
}

// The curvature is scaled to a unit diagonal first.
Tensors factorise_primal(const Problem& problem, const Tensor& data, const Tensor& ridge) {
  const DType dtype = problem.dtype();
  const Shape vectors = {data.shape()[0], data.shape()[1]};
  const Affine penalised{full(dtype, {problem.outputs, problem.inputs()}, problem.l2),
                         full(dtype, {problem.outputs, 1}, 0)};
  const Tensor identity = eye(dtype, vectors[1]);
  const Tensor data_diagonal = data.rank() == 2 ? data : reshape(dot(data, identity, 2), vectors);
  const Tensor diagonal = data_diagonal + reshape(penalised.flatten(), vectors);
  // A parameter without curvature has no gradient either, and stays where it is.
  const Tensor scale = where(less(0.0, diagonal), 1.0 / sqrt(diagonal), 0.0);
  if (data.rank() == 2) return {scale, full(dtype, {}, 1)};
  const Tensor scaled = data * expand_dims(scale, 2) * expand_dims(scale, 1);
  return with_cholesky({scale}, where(identity, 1.0 + ridge, scaled), ridge);
}

Tensor apply_primal(const Tensors& factors, const Tensor& vector, bool diagonal) {
  const Tensor& scale = factors[0];
  const Tensor scaled = reshape(vector, scale.shape()) * scale;
  return reshape((diagonal ? scaled : solve_cholesky(factors, scaled)) * scale, vector.shape());
}

// Woodbury's identity, for each class: (L + A'A)^-1 = (1 - A'(L + AA')^-1 A) / L, where A is the
// rows times the roots of their curvatures and L is the penalty. The intercept is taken as a
// constant column, so large that a penalty on it hardly matters.
Tensors factorise_dual(const Problem& problem, const Tensor& margin, const Tensor& ridge) {
  const Tensor h = transpose(row_curvatures(problem, margin));
  const Tensor size = dot(h, transpose(dot(problem.x, problem.x, 1)), 1) + problem.l2;
  const Tensor constant_squared = size / sum(h, 1);
  const Tensor penalty = fma(ridge, size, problem.l2);
  const Tensor roots = sqrt(h / size);
  const Tensor products =
      matmul(problem.x, transpose(problem.x)) + expand_dims(constant_squared, 2);
  const Tensor matrices =
      fma(expand_dims(roots, 2) * expand_dims(roots, 1), products,
          eye(problem.dtype(), problem.rows()) * expand_dims(penalty / size, 2));
  return with_cholesky({roots, constant_squared, penalty}, matrices, ridge);
}

Tensor apply_dual(const Problem& problem, const Tensors& factors, const Tensor& vector) {
  const Tensor& roots = factors[0];
  const Tensor& constant_squared = factors[1];
  const Affine given = Affine::unflatten(vector, problem.outputs);
  const Tensor margins =
      transpose(Affine{given.weights, given.intercepts * constant_squared}(problem.x));
  const Tensor shares = roots * solve_cholesky(factors, roots * margins);
  return concatenate({given.weights - matmul(shares, problem.x),
                      (given.intercepts - sum(shares, 1)) * constant_squared},
                     1) /
         factors[2];
}

}  // namespace

double least_ridge(DType dtype) { return dtype == DType::f64 ? 0x1p-40 : 0x1p-18; }

Tensors factorise(const Problem& problem, const Tensor& parameters, const Tensor& ridge,
                  CurvatureForm form) {
  const Tensor margin = training_margins(problem, Affine::unflatten(parameters, problem.outputs));
  if (form == CurvatureForm::dual) return factorise_dual(problem, margin, ridge);
  return factorise_primal(problem, data_curvature(problem, margin, form), ridge);
}

Tensor apply_inverse(const Problem& problem, const Tensors& factors, const Tensor& vector,
                     CurvatureForm form) {
  // The factors are those of the summed loss, and the optimiser sees the mean.
  return problem.total_weight *
         (form == CurvatureForm::dual
              ? apply_dual(problem, factors, vector)
              : apply_primal(factors, vector, form == CurvatureForm::diagonal));
}

}  // namespace samebits::detail

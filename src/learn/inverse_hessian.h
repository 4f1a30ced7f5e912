// The inverse of the curvature, penalty included, as graphs.
#pragma once

#include "learn/hessian.h"

namespace samebits::detail {

/// The least ridge: a little above the rounding error of the sums, so that a singular curvature
/// (softmax, collinear columns) still has a factor.
double least_ridge(DType dtype);

/// What `apply_inverse` needs. `ridge` is a scalar that is added to the diagonal, relative to it.
/// The last result is 1 if the factors are sound, and 0 if they need a larger ridge.
Tensors factorise(const Problem& problem, const Tensor& parameters, const Tensor& ridge,
                  CurvatureForm form);

/// Multiplies a vector, as a matrix of outputs by inputs + 1, by the inverse.
Tensor apply_inverse(const Problem& problem, const Tensors& factors, const Tensor& vector,
                     CurvatureForm form);

}  // namespace samebits::detail

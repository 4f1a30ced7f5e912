// The curvature of a linear model's summed loss, without the penalty, as graphs.
#pragma once

#include "learn/linear.h"

namespace samebits::detail {

/// How the Hessian is approximated and held.
enum class CurvatureForm : std::uint8_t {
  whole,
  class_blocks,  ///< One block for each class: what couples the classes is dropped.
  dual,       ///< Those blocks, through the products of the rows, which are fewer than the inputs.
  kronecker,  ///< Those blocks as multiples of one matrix.
  diagonal,
};

/// Rows by outputs: each row's weight times its loss's curvature in that margin.
Tensor row_curvatures(const Problem& problem, const Tensor& margin);

/// A batch of matrices over the parameters, or for `diagonal` of vectors. Not for `dual`.
Tensor data_curvature(const Problem& problem, const Tensor& margin, CurvatureForm form);

}  // namespace samebits::detail

// The operations that are not public, beside those that are.
#pragma once

#include "graph/tensor.h"
#include "samebits/ops.h"

namespace samebits::detail {

// Sources and shapes: shapes.cc

/// A tensor whose memory is given each time a program runs. Passes tile along `row_axis`.
Tensor placeholder(DType dtype, Shape shape, int row_axis = kNoAxis);
/// A tensor that is read from `buffer`, as that is when a program runs.
Tensor stored(Buffer buffer, DType dtype, Shape shape, int row_axis = kNoAxis);
Tensor constant(DType dtype, Shape shape, std::vector<double> values);
Tensor full(DType dtype, const Shape& shape, double value);
Tensor arange(DType dtype, Index count);
Tensor eye(DType dtype, Index size);
/// Class numbers in a column become rows of indicators.
Tensor one_hot(const Tensor& classes, Index count);

Tensor expand_dims(const Tensor& x, int axis);
Tensor transpose(const Tensor& x, std::vector<int> order);

// Element-wise: elementwise.cc

/// Applies `op` to `terms`, broadcast against each other.
Tensor broadcast_apply(Op op, const std::vector<Term>& terms, Attributes attributes = {});

Tensor less(const Term& a, const Term& b);
Tensor equal(const Term& a, const Term& b);
Tensor where(const Term& condition, const Term& yes, const Term& no);
Tensor if_nan(const Tensor& x, const Term& yes, const Term& no);
Tensor clip(const Tensor& x, const Term& least, const Term& most);

/// `value`, differentiated by `rule` with respect to `operands`, which the rule numbers from 1.
Tensor with_derivative(const Tensor& value, Tensors operands, DerivativeRule rule);

// Reductions and linear algebra: reductions.cc. A reduced axis stays, with extent 1.

Tensor sum(const Tensor& x, int axis);
Tensor max(const Tensor& x, int axis);
Tensor min(const Tensor& x, int axis);
/// The first largest element's position. A NaN counts as the largest.
Tensor argmax(const Tensor& x, int axis);
/// The sum of products, each joined to its lane by one FMA.
Tensor dot(const Tensor& a, const Tensor& b, int axis);
Tensor softmax(const Tensor& x, int axis);

/// Over all axes, last axis first, to a scalar.
Tensor max(const Tensor& x);

Tensor matmul(const Tensor& a, const Tensor& b, Index leaf);
/// For each matrix of a batch, the upper triangular U with U'U = A. Only the upper triangle of A is
/// read. A pivot below `least_pivot` is raised to it.
Tensor cholesky(const Tensor& a, double least_pivot);
/// For each triangular matrix A of a batch and its vector b, the x with Ax = b.
Tensor solve_triangular(const Tensor& a, const Tensor& b, bool upper);

}  // namespace samebits::detail

// The operations that are not public, beside those that are. These take no negative axes.
#pragma once

#include "graph/mistakes.h"
#include "graph/tensor.h"
#include "samebits/ops.h"

namespace samebits {

inline const auto& Term::value() const { return value_; }
inline const auto& Axes::list() const { return list_; }
inline const auto& Subscript::value() const { return value_; }

}  // namespace samebits

namespace samebits::detail {

// create.cc

/// A tensor whose memory is given each time a program runs. Passes tile along `row_axis`.
Tensor placeholder(DType dtype, Shape shape, int row_axis = kNoAxis);
/// A tensor that is read from `buffer`, as that is when a program runs.
Tensor stored(Buffer buffer, DType dtype, Shape shape, int row_axis = kNoAxis);
/// A constant in `buffer`, which nothing writes again.
Tensor frozen(Buffer buffer, DType dtype, const Shape& shape, int row_axis = kNoAxis);
/// A constant with a copy of `elements`, which must be as many as the shape has.
Tensor copy_in(std::span<const std::byte> elements, DType dtype, const Shape& shape,
               int row_axis = kNoAxis);

/// A complex tensor's real and imaginary parts, along a last axis of two. Any other is its own.
Tensor parts_of(const Tensor& x);
/// Undoes that, for a tensor of this dtype.
Tensor from_parts(const Tensor& parts, DType dtype);

// shapes.cc

/// Counted from the front, among `rank` axes.
int checked_axis(int axis, int rank);
/// In increasing order.
std::vector<int> checked_axes(const Axes& axes, int rank);
/// A vector as a tensor of `rank` axes, all but one of extent 1.
Tensor along_axis(const Tensor& vector, int axis, int rank);
Tensor swap_last_axes(const Tensor& x);
/// Applies a function that keeps the shape to every entry of `batch` at once: it gets them as one
/// tensor, joined along their `axis`.
Tensor with_batch_in_axis(const Tensor& batch, int axis,
                          const std::function<Tensor(const Tensor&)>& function);

// index.cc

// `indices` are i64, and broadcast over the other axes. One below 0 counts from the end.
Tensor gather(const Tensor& x, const Tensor& indices, int axis, double fill);
/// Zeros with this extent along `axis`, to which each term is added at its index, in order.
Tensor scatter(const Tensor& terms, const Tensor& indices, int axis, Index extent);
/// NumPy's as_strided, over the row-major elements of `x`. It is not empty, and has no rule for
/// vmap.
Tensor strided(const Tensor& x, Shape shape, Shape strides, Index start);
Tensor index_vector(const std::vector<Index>& indices);
/// Class numbers, in a column, become rows of indicators.
Tensor indicators(const Tensor& classes, Index count);

// elementwise.cc

Tensors tensors_among(const std::vector<Term>& terms);
Tensor as_tensor(const Term& term, DType dtype);
/// Applies `op` to `terms`, broadcast against each other.
Tensor broadcast_apply(Op op, const std::vector<Term>& terms, const Attributes& attributes = {});
Tensor if_nan(const Tensor& x, const Term& yes, const Term& no);

/// `value`, differentiated by `rule` with respect to `operands`, which the rule numbers from 1. The
/// rule must also suit a batch of them, along a new first axis.
Tensor with_derivative(const Tensor& value, Tensors operands, DerivativeRule rule);
/// `value`, with the derivative of `x`.
Tensor varying_as(const Tensor& value, const Tensor& x);

// reductions.cc. The axis stays, with extent 1.

Tensor sum_along(const Tensor& x, int axis);
Tensor max_along(const Tensor& x, int axis);
Tensor min_along(const Tensor& x, int axis);
/// The first largest element's position, in the dtype of `x`. A NaN counts as the largest.
Tensor argmax_along(const Tensor& x, int axis);
/// Over each axis along which `shape` has the extent 1.
Tensor sum_to(Tensor g, const Shape& shape);
/// The `DerivativeRule` of a maximum over any axes: ties share the cotangent equally.
Tensor share_among_maxima(const Tensor& largest, const Tensor& cotangent, int operand);
/// The sum of products, each joined to its lane by one FMA.
Tensor dot_along(const Tensor& a, const Tensor& b, int axis);
/// A reduction or product, or `identity` if it has no terms: back ends never see one without.
Tensor unless_empty(const Tensor& reduction, double identity);

// linear_algebra.cc

/// Of matrices in equal batches.
Tensor matrix_product(const Tensor& a, const Tensor& b, Index leaf = kLeaf);
/// The upper triangle of the `matrix_product` of (x weights)' and x, where x has gained a column of
/// ones and then zeros up to a multiple of 16. Rows of weight 0 are left out. No GPU has it.
Tensor padded_gram(const Tensor& x, const Tensor& weights, Index leaf);
/// For each matrix of a batch, the upper triangular U with U'U = A. Only the upper triangle of A is
/// read. A pivot below `least_pivot` is raised to it.
Tensor upper_cholesky(const Tensor& a, double least_pivot);
/// For each triangular matrix A of a batch and its vector b, the x with Ax = b.
Tensor substitution(const Tensor& a, const Tensor& b, bool upper);

// higher_order.cc

/// While one lives, the calling thread is building a graph to compile or differentiate.
class Tracing {
 public:
  Tracing();
  ~Tracing();
  Tracing(const Tracing&) = delete;
  Tracing& operator=(const Tracing&) = delete;

  static bool is_active();
};

}  // namespace samebits::detail

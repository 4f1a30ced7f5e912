// Each factorisation is a primitive with one result, in which all its factors are packed.
#pragma once

#include "graph/primitives.h"
#include "graph/tensor.h"

namespace samebits::detail {

struct PackedExtents {
  Index rows, columns;
};

/// Of the result for one matrix. The primitive's one value is the number of `vectors` that it
/// finds, which may be 0.
///   lu    In row i: that of L and U together, the matrix's row that it came from, and the row with
///         which step i swapped it.
///   qr    The transpose of LAPACK's array of R and the reflectors, a row of their taus, and the
///         columns of Q as rows.
///   eigh  In row i: a value and its vector.
///   svd   In row i: a value, its right vector and its left one. The matrix is not wide.
constexpr PackedExtents packed_extents(Op op, Index rows, Index columns, Index vectors) {
  if (op == Op::lu) return {rows, columns + 2};
  if (op == Op::qr) return {columns + 1 + vectors, rows};
  if (vectors == 0) return {columns, 1};
  return {columns, 1 + columns + (op == Op::svd ? rows : 0)};
}

// All of these take any axes of a batch.

/// That result.
Tensor packed_factors(Op op, const Tensor& a, Index vectors);

/// `solve` or `solve_triangular`, of operands that broadcast. The second has `upper`, and the value
/// 1 for a unit diagonal.
Tensor broadcast_solve(Op op, const Tensor& a, const Tensor& b, const Attributes& attributes);

// With zeros in place of the rest. An `offset` above 0 names a diagonal above the main one.
Tensor upper_triangle(const Tensor& a, int offset = 0);
Tensor lower_triangle(const Tensor& a, int offset = 0);
/// 1 on the diagonal, for the last two axes of `a`.
Tensor identity_like(const Tensor& a);

// Parts of `qr`, `eigh` and `svd`, with the same bits and less work.
Tensor qr_triangle(const Tensor& a);
Tensor eigenvalues(const Tensor& a);
Tensor singular_values(const Tensor& a);

}  // namespace samebits::detail

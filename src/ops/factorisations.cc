#include "ops/factorisations.h"

#include <algorithm>

#include "ops/ops.h"

namespace samebits::detail {
namespace {

Index height_of(const Tensor& a) {
  demand(a.rank() >= 2, "it takes a matrix");
  return a.shape().end()[-2];
}

Index width_of(const Tensor& a) { return a.shape().back(); }

Index shorter_side(const Tensor& a) {
  const Index rows = height_of(a);
  return std::min(rows, width_of(a));
}

Shape with_matrix(const Tensor& a, const Shape& last) {
  Shape shape(a.shape().begin(), a.shape().end() - 2);
  shape.insert(shape.end(), last.begin(), last.end());
  return shape;
}

Tensor column_of(const Tensor& a, Index j) {
  return reshape(slice(a, -1, j, j + 1), with_matrix(a, {height_of(a)}));
}

// Each element's column minus its row.
Tensor diagonal_numbers(const Tensor& a) {
  const auto positions = [&](Index count) { return arange(static_cast<double>(count), a.dtype()); };
  return positions(width_of(a)) - expand_dims(positions(height_of(a)), 1);
}

Tensor diagonal_of(const Tensor& a) {
  const Index size = height_of(a);
  if (size == 0) return zeros(with_matrix(a, {0}), a.dtype());
  std::vector<Index> places(size);
  for (Index i = 0; i < size; ++i) places[i] = i * (width_of(a) + 1);
  return take(reshape(a, with_matrix(a, {size * width_of(a)})), places, -1);
}

// No kernel runs for a matrix without elements. Its factors are identities.
Tensor packed_of_empty(Op op, const Tensor& a, const Tensor& blank) {
  if (op == Op::lu) return blank + expand_dims(arange(height_of(a), a.dtype()), 1);
  return op == Op::qr ? blank + equal(diagonal_numbers(blank), -(width_of(a) + 1)) : blank;
}

Tensor packed_eigh(const Tensor& a, bool with_vectors) {
  const Index size = height_of(a);
  demand(size == width_of(a), "the matrix is not square");
  return packed_factors(Op::eigh, a, with_vectors ? size : 0);
}

bool is_wide(const Tensor& a) {
  const Index rows = height_of(a);
  return rows < width_of(a);
}

Tensor packed_svd(const Tensor& a, bool with_vectors) {
  return packed_factors(Op::svd, is_wide(a) ? swap_last_axes(a) : a,
                        with_vectors ? shorter_side(a) : 0);
}

Tensor triangle_in_qr(const Tensor& packed, const Tensor& a, Index rows) {
  return upper_triangle(slice(swap_last_axes(slice(packed, -2, 0, width_of(a))), -2, 0, rows));
}

}  // namespace

Tensor packed_factors(Op op, const Tensor& a, Index vectors) {
  const Index rows = height_of(a), columns = width_of(a);
  demand(is_float(a.dtype()), kOnlyFloats);
  demand(op != Op::lu || a.dtype() == DType::f64 || rows <= 1 << 24,
         "in f32 it takes at most 16,777,216 rows, and astype converts to f64");
  const PackedExtents packed = packed_extents(op, rows, columns, vectors);
  const Shape shape = with_matrix(a, {packed.rows, packed.columns});
  if (a.size() == 0) return packed_of_empty(op, a, zeros(shape, a.dtype()));
  const Index count = a.size() / (rows * columns);
  const Attributes attributes{.shape = {count, packed.rows, packed.columns},
                              .values = {static_cast<double>(vectors)}};
  return reshape({op, {reshape(a, {count, rows, columns})}, attributes}, shape);
}

Tensor upper_triangle(const Tensor& a, int offset) {
  return where(less(diagonal_numbers(a), offset), 0, a);
}

Tensor lower_triangle(const Tensor& a, int offset) {
  return where(less(offset, diagonal_numbers(a)), 0, a);
}

Tensor identity_like(const Tensor& a) { return equal(diagonal_numbers(a), 0); }

Tensor qr_triangle(const Tensor& a) {
  return operation(
      "qr", {a}, [&] { return triangle_in_qr(packed_factors(Op::qr, a, 0), a, shorter_side(a)); });
}

Tensor eigenvalues(const Tensor& a) {
  return operation("eigh", {a}, [&] { return column_of(packed_eigh(a, false), 0); });
}

Tensor singular_values(const Tensor& a) {
  return operation("svd", {a}, [&] { return column_of(packed_svd(a, false), 0); });
}

}  // namespace samebits::detail

namespace samebits {

using namespace detail;

Tensor solve_triangular(const Tensor& a, const Tensor& b, const TriangularOptions& options) {
  return operation("solve_triangular", {a, b}, [&] {
    const Index size = height_of(a);
    demand(size == width_of(a), "the matrix is not square");
    return broadcast_solve(Op::solve_triangular, options.transpose ? swap_last_axes(a) : a, b,
                           {.upper = options.lower == options.transpose,
                            .values = {options.unit_diagonal ? 1.0 : 0.0}});
  });
}

Lu lu(const Tensor& a) {
  return operation("lu", {a}, [&] {
    const Tensor packed = packed_factors(Op::lu, a, 0);
    const Tensor both = slice(packed, -1, 0, width_of(a));
    const Tensor left = slice(both, -1, 0, shorter_side(a));
    return Lu{astype(column_of(packed, width_of(a)), DType::i64),
              where(identity_like(left), 1, lower_triangle(left)),
              upper_triangle(slice(both, -2, 0, shorter_side(a)))};
  });
}

std::pair<Tensor, Tensor> slogdet(const Tensor& a) {
  return operation("slogdet", {a}, [&] {
    const Index size = height_of(a);
    demand(size == width_of(a), "the matrix is not square");
    const Tensor packed = packed_factors(Op::lu, a, 0);
    const Tensor pivots = diagonal_of(packed);
    const Tensor swapped = not_equal(column_of(packed, size + 1), arange(size, a.dtype()));
    const Tensor half_turns = sum(not_equal(swapped, less(pivots, 0)), -1) * 0.5;
    const Tensor logarithm = sum(log(abs(pivots)), -1);
    const Tensor parity = where(equal(half_turns, round(half_turns)), 1, -ones_like(logarithm));
    return std::pair(if_nan(logarithm, kNaN, where(equal(logarithm, -kInfinity), 0, parity)),
                     logarithm);
  });
}

std::pair<Tensor, Tensor> qr(const Tensor& a, bool complete) {
  return operation("qr", {a}, [&] {
    const Index vectors = complete ? height_of(a) : shorter_side(a);
    const Tensor packed = packed_factors(Op::qr, a, vectors);
    return std::pair(swap_last_axes(slice(packed, -2, width_of(a) + 1, height_of(packed))),
                     triangle_in_qr(packed, a, vectors));
  });
}

std::pair<Tensor, Tensor> eigh(const Tensor& a) {
  return operation("eigh", {a}, [&] {
    const Tensor packed = packed_eigh(a, true);
    return std::pair(column_of(packed, 0), swap_last_axes(slice(packed, -1, 1, width_of(packed))));
  });
}

Svd svd(const Tensor& a, bool full_matrices) {
  return operation("svd", {a}, [&] {
    const Tensor packed = packed_svd(a, true);
    const Index size = shorter_side(a), length = std::max(height_of(a), width_of(a));
    // Both have a vector in each row.
    const Tensor shorter = slice(packed, -1, 1, 1 + size);
    Tensor longer = size == 0 ? zeros(with_matrix(a, {0, length}), a.dtype())
                              : slice(packed, -1, 1 + size, width_of(packed));
    if (full_matrices && size < length) {
      const Tensor basis = swap_last_axes(qr(swap_last_axes(longer), true).first);
      longer = concatenate({longer, slice(basis, -2, size, length)}, -2);
    }
    const Tensor values = column_of(packed, 0);
    return is_wide(a) ? Svd{swap_last_axes(shorter), values, longer}
                      : Svd{swap_last_axes(longer), values, shorter};
  });
}

}  // namespace samebits

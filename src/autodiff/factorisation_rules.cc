// The derivatives of triangular solves and factorisations. Every tensor is a batch of matrices.
#include <algorithm>

#include "autodiff/rules.h"
#include "ops/factorisations.h"
#include "ops/ops.h"

namespace samebits::detail {
namespace {

Tensor turned(const Tensor& x) { return swap_last_axes(x); }
Tensor rows_from(const Tensor& x, Index first) { return slice(x, 1, first, x.shape()[1]); }
Tensor columns_from(const Tensor& x, Index first) { return slice(x, 2, first, x.shape()[2]); }

// Whether the graph shows that `g` is 0 from `start` up to `stop` along `axis`, which counts from
// the end. So it is for a factor that nothing reads, whose own derivative need not exist.
// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it.
bool is_unread(const Tensor& g, int axis, Index start, Index stop, int depth = 16) {
  if (start >= stop || uniform_value(g) == 0) return true;
  if (depth == 0 || g->operands.empty()) return false;
  const Tensor& x = g->operands[0];
  const int own = g.rank() + axis;
  const bool along = g->attributes.axis == own;
  switch (g->op) {
    case Op::reshape:
      return x.rank() >= -axis &&
             std::equal(g.shape().begin() + own, g.shape().end(), x.shape().end() + axis) &&
             is_unread(x, axis, start, stop, depth - 1);
    case Op::transpose:
      return is_unread(x, g->attributes.order[own] - g.rank(), start, stop, depth - 1);
    case Op::slice: {
      const Index shift = along ? g->attributes.start : 0;
      return is_unread(x, axis, start + shift, stop + shift, depth - 1);
    }
    case Op::add:
    case Op::concatenate:
      for (const Tensor& part : g->operands) {
        const Index extent = part.shape()[own];
        if (!is_unread(part, axis, std::max<Index>(start, 0), std::min(stop, extent), depth - 1))
          return false;
        start -= along ? extent : 0;
        stop -= along ? extent : 0;
      }
      return true;
    default:
      return false;
  }
}

// x times the inverse of the transposed upper triangle of `u`.
Tensor over_transposed(const Tensor& x, const Tensor& u) {
  return turned(solve_triangular(u, turned(x)));
}

// x(i, j) / (values(j) - values(i)), and 0 on the diagonal. `values` is a column.
Tensor over_gaps(const Tensor& x, const Tensor& values) {
  const Tensor diagonal = identity_like(x);
  return where(diagonal, 0, x) / where(diagonal, 1, turned(values) - values);
}

Tensor unsolve_triangular(const Tensor& solution, const Tensor& g, bool by_matrix) {
  const bool upper = solution->attributes.upper, unit = solution->attributes.values[0] != 0;
  Tensor by_side = solve_triangular(solution->operands[0], g,
                                    {.lower = !upper, .transpose = true, .unit_diagonal = unit});
  if (!by_matrix) return by_side;
  const Tensor whole = -matmul(by_side, turned(solution));
  return upper ? upper_triangle(whole, unit ? 1 : 0) : lower_triangle(whole, unit ? -1 : 0);
}

Tensor unlu(const Tensor& packed, const Tensor& g, Index rows, Index columns) {
  const Index size = std::min(rows, columns);
  const auto square = [&](const Tensor& x) { return slice(slice(x, 1, 0, size), 2, 0, size); };
  const Tensor both = square(packed);
  const Tensor l = where(identity_like(both), 1, lower_triangle(both)), u = upper_triangle(both);
  const auto through_l = [&](const Tensor& x) {
    return solve_triangular(both, x, {.lower = true, .transpose = true, .unit_diagonal = true});
  };
  // What lies beyond the square is a triangular solve by one of its factors.
  const auto beyond = [&](const Tensor& x) {
    return rows < columns ? slice(x, 2, size, columns) : slice(rows_from(x, size), 2, 0, size);
  };
  Tensor by_l = square(g), by_u = by_l, rest;
  if (rows < columns) {
    rest = through_l(beyond(g));
    by_l = by_l - matmul(rest, turned(beyond(packed)));
  } else if (rows > columns) {
    rest = over_transposed(beyond(g), both);
    by_u = by_u - matmul(turned(beyond(packed)), rest);
  }
  const Tensor inner = lower_triangle(matmul(turned(l), lower_triangle(by_l, -1)), -1) +
                       upper_triangle(matmul(upper_triangle(by_u), turned(u)));
  Tensor permuted = over_transposed(through_l(inner), both);
  if (rest) permuted = concatenate({permuted, rest}, rows < columns ? 2 : 1);
  return scatter(permuted, astype(slice(packed, 2, columns, columns + 1), DType::i64), 1, rows);
}

// The cotangent of the first columns of Q, from that of the rest. With D = q - I, whose top square
// is D1, the reflectors make the rest I + D X, where D1' X = D2'.
Tensor through_completion(const Tensor& q, const Tensor& g) {
  const Index size = q.shape()[2];
  const Tensor d = q - identity_like(q), top = slice(d, 1, 0, size);
  const Tensor x = solve(turned(top), turned(rows_from(d, size)));
  const Tensor by_bottom = turned(solve(top, matmul(turned(d), g)));
  return matmul(g, turned(x)) + concatenate({-matmul(x, by_bottom), by_bottom}, 1);
}

Tensor unqr(const Tensor& packed, const Tensor& g, Index rows, Index columns) {
  const Tensor& a = packed->operands[0];
  const Index size = std::min(rows, columns), first = columns + 1, end = packed.shape()[1];
  if (!is_unread(g, -2, columns, first))
    reject("qr", {a}, "its reflectors have no derivative, though Q and R have");
  const auto thin_q = [&](const Tensor& x) { return turned(slice(x, 1, first, first + size)); };
  const auto r_in = [&](const Tensor& x, Index from, Index to) {
    return turned(slice(slice(x, 1, from, to), 2, 0, size));
  };
  const Tensor q = end > first ? thin_q(packed) : qr(a).first;
  Tensor by_q = end > first ? thin_q(g) : zeros_like(q);
  if (!is_unread(g, -2, first + size, end))
    by_q = by_q + through_completion(q, turned(rows_from(g, first + size)));
  // The columns of R beyond its square are Q' times those of the matrix.
  const Tensor by_rest = r_in(g, size, columns);
  if (size < columns) by_q = by_q + matmul(columns_from(a, size), turned(by_rest));
  const Tensor r = upper_triangle(r_in(packed, 0, size));
  const Tensor m = matmul(r, turned(upper_triangle(r_in(g, 0, size)))) - matmul(turned(by_q), q);
  const Tensor symmetric = lower_triangle(m) + turned(lower_triangle(m, -1));
  const Tensor by_square = over_transposed(by_q + matmul(q, symmetric), r);
  return size < columns ? concatenate({by_square, matmul(q, by_rest)}, 2) : by_square;
}

// The same primitive, with its vectors.
Tensor with_vectors(const Tensor& packed) {
  const Tensor& a = packed->operands[0];
  return packed.shape()[2] > 1 ? packed : packed_factors(packed->op, a, a.shape()[2]);
}

// In this rule and the next, vectors are rows.
Tensor uneigh(const Tensor& packed, const Tensor& g) {
  const Tensor v = columns_from(with_vectors(packed), 1);
  Tensor right = slice(g, 2, 0, 1) * v;
  if (!is_unread(g, -1, 1, g.shape()[2])) {
    const Tensor overlaps = matmul(v, turned(columns_from(g, 1)));
    const Tensor mixing = over_gaps(overlaps - turned(overlaps), slice(packed, 2, 0, 1));
    right = right + matmul(mixing * 0.5, v);
  }
  // An element below the diagonal also stands for the one above it.
  const Tensor whole = matmul(turned(v), right);
  return lower_triangle(whole) + lower_triangle(turned(whole), -1);
}

Tensor unsvd(const Tensor& packed, const Tensor& g, Index rows, Index size) {
  const Tensor all = with_vectors(packed), s = slice(all, 2, 0, 1);
  const Tensor v = slice(all, 2, 1, 1 + size), u = columns_from(all, 1 + size);
  Tensor left = slice(g, 2, 0, 1) * u;  // The result is left' v.
  if (!is_unread(g, -1, 1, g.shape()[2])) {
    const Tensor by_u = columns_from(g, 1 + size), overlaps = matmul(by_u, turned(u));
    const Tensor of_v = matmul(slice(g, 2, 1, 1 + size), turned(v));
    const Tensor spin_u = overlaps - turned(overlaps), spin_v = of_v - turned(of_v);
    // By differences and sums apart, since squares of the values could overflow.
    const Tensor sums = where(identity_like(of_v), 1, s + turned(s));
    const Tensor mixing = ((spin_u - spin_v) / sums) - over_gaps(spin_u + spin_v, s);
    left = left + matmul(mixing * 0.5, u);
    if (rows > size && !is_unread(g, -1, 1 + size, g.shape()[2]))
      left = left + ((by_u - matmul(overlaps, u)) / s);
  }
  return matmul(turned(left), v);
}

}  // namespace

Tensor factorisation_rule(const Tensor& result, const Tensor& cotangent, int operand) {
  const Index rows = result->operands[0].shape()[1], columns = result->operands[0].shape()[2];
  switch (result->op) {
    case Op::solve_triangular:
      return unsolve_triangular(result, cotangent, operand == 0);
    case Op::lu:
      return unlu(result, cotangent, rows, columns);
    case Op::qr:
      return unqr(result, cotangent, rows, columns);
    case Op::eigh:
      return uneigh(result, cotangent);
    default:
      return unsvd(result, cotangent, rows, columns);
  }
}

}  // namespace samebits::detail

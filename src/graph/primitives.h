// The primitives: all that the passes and the back ends know. Every other operation is composed
// from them, in `ops`.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace samebits::detail {

enum class Op : std::uint8_t {
  // Element-wise. They come first, so that they can index a table of their own.
  copy,
  canonical,  ///< Replaces any NaN by the positive quiet one with no payload.
  negate,
  abs,
  sqrt,
  exp,
  log,
  log1p,
  tanh,
  sigmoid,
  softplus,
  expm1,
  log2,
  log10,
  sin,
  cos,
  tan,
  asin,
  acos,
  sinh,
  cosh,
  asinh,
  acosh,
  atanh,
  round,
  add,
  subtract,
  multiply,
  divide,
  maximum,
  pow,
  atan2,
  hypot,
  less,  ///< Comparisons give 1 or 0.
  equal,
  fma,
  where,  ///< The second operand where the first is not 0, otherwise the third.
  // The rest.
  input,
  constant,
  stop_gradient,
  custom,   ///< Its first operand, with a derivative rule of its own over the others.
  complex,  ///< Takes a last axis of two for real and imaginary parts. No primitive reads it.
  broadcast,
  reshape,
  transpose,
  slice,
  concatenate,
  host,     ///< Calls a function of the user's.
  convert,  ///< To another dtype.
  gather,   ///< Of (x, indices): NumPy's take_along_axis. An index out of range gives a fill value.
  scatter,  ///< Of (x, indices, terms): x, with each term added at its index, if that is in range.
  sum,
  max,
  dot,
  unpack,          ///< Of (spans, columns, values, adjustments): see ops/sparse.h.
  sparse_product,  ///< Of those and a matrix: the rows times it.
  sparse_total,    ///< The same, with the rows transposed.
  sparse_gram,     ///< Of those and weights: `gram` of the rows.
  gram,            ///< Of (x, weights): see `padded_gram` in ops/ops.h.
  matmul,
  cholesky,
  substitute,  ///< Solves a triangular system.
  solve,       ///< Solves any, by elimination.
};

/// Primitives of one kind share their shape rule and their treatment in every pass.
enum class Kind : std::uint8_t {
  source,       ///< Has no operands.
  annotation,   ///< Speaks to autodiff and computes nothing.
  view,         ///< Other strides over its operand's memory.
  concatenate,  ///< Becomes one copy per operand.
  host,         ///< The runtime runs it, between two stages.
  // Back ends have one kernel for each kind from here on.
  map,  ///< Element-wise, on operands of one shape.
  convert,
  gather,
  scatter,
  reduce,  ///< Along one axis, which stays with extent 1.
  sparse,
  gram,
  matmul,  ///< Over the last two axes. Any before them are a batch, the same in both operands.
  cholesky,
  substitute,
  solve,
};

struct Primitive {
  Op op;
  std::string_view name;
  Kind kind;
  int arity;  ///< -1 for any number of operands.
};

inline constexpr std::array kPrimitives = {
    Primitive{Op::copy, "copy", Kind::map, 1},
    Primitive{Op::canonical, "canonical", Kind::map, 1},
    Primitive{Op::negate, "negate", Kind::map, 1},
    Primitive{Op::abs, "abs", Kind::map, 1},
    Primitive{Op::sqrt, "sqrt", Kind::map, 1},
    Primitive{Op::exp, "exp", Kind::map, 1},
    Primitive{Op::log, "log", Kind::map, 1},
    Primitive{Op::log1p, "log1p", Kind::map, 1},
    Primitive{Op::tanh, "tanh", Kind::map, 1},
    Primitive{Op::sigmoid, "sigmoid", Kind::map, 1},
    Primitive{Op::softplus, "softplus", Kind::map, 1},
    Primitive{Op::expm1, "expm1", Kind::map, 1},
    Primitive{Op::log2, "log2", Kind::map, 1},
    Primitive{Op::log10, "log10", Kind::map, 1},
    Primitive{Op::sin, "sin", Kind::map, 1},
    Primitive{Op::cos, "cos", Kind::map, 1},
    Primitive{Op::tan, "tan", Kind::map, 1},
    Primitive{Op::asin, "asin", Kind::map, 1},
    Primitive{Op::acos, "acos", Kind::map, 1},
    Primitive{Op::sinh, "sinh", Kind::map, 1},
    Primitive{Op::cosh, "cosh", Kind::map, 1},
    Primitive{Op::asinh, "asinh", Kind::map, 1},
    Primitive{Op::acosh, "acosh", Kind::map, 1},
    Primitive{Op::atanh, "atanh", Kind::map, 1},
    Primitive{Op::round, "round", Kind::map, 1},
    Primitive{Op::add, "add", Kind::map, 2},
    Primitive{Op::subtract, "subtract", Kind::map, 2},
    Primitive{Op::multiply, "multiply", Kind::map, 2},
    Primitive{Op::divide, "divide", Kind::map, 2},
    Primitive{Op::maximum, "maximum", Kind::map, 2},
    Primitive{Op::pow, "pow", Kind::map, 2},
    Primitive{Op::atan2, "atan2", Kind::map, 2},
    Primitive{Op::hypot, "hypot", Kind::map, 2},
    Primitive{Op::less, "less", Kind::map, 2},
    Primitive{Op::equal, "equal", Kind::map, 2},
    Primitive{Op::fma, "fma", Kind::map, 3},
    Primitive{Op::where, "where", Kind::map, 3},
    Primitive{Op::input, "input", Kind::source, 0},
    Primitive{Op::constant, "constant", Kind::source, 0},
    Primitive{Op::stop_gradient, "stop_gradient", Kind::annotation, 1},
    Primitive{Op::custom, "custom", Kind::annotation, -1},
    Primitive{Op::complex, "complex", Kind::annotation, 1},
    Primitive{Op::broadcast, "broadcast", Kind::view, 1},
    Primitive{Op::reshape, "reshape", Kind::view, 1},
    Primitive{Op::transpose, "transpose", Kind::view, 1},
    Primitive{Op::slice, "slice", Kind::view, 1},
    Primitive{Op::concatenate, "concatenate", Kind::concatenate, -1},
    Primitive{Op::host, "host", Kind::host, -1},
    Primitive{Op::convert, "convert", Kind::convert, 1},
    Primitive{Op::gather, "gather", Kind::gather, 2},
    Primitive{Op::scatter, "scatter", Kind::scatter, 3},
    Primitive{Op::sum, "sum", Kind::reduce, 1},
    Primitive{Op::max, "max", Kind::reduce, 1},
    Primitive{Op::dot, "dot", Kind::reduce, 2},
    Primitive{Op::unpack, "unpack", Kind::sparse, 4},
    Primitive{Op::sparse_product, "sparse_product", Kind::sparse, 5},
    Primitive{Op::sparse_total, "sparse_total", Kind::sparse, 5},
    Primitive{Op::sparse_gram, "sparse_gram", Kind::sparse, 5},
    Primitive{Op::gram, "gram", Kind::gram, 2},
    Primitive{Op::matmul, "matmul", Kind::matmul, 2},
    Primitive{Op::cholesky, "cholesky", Kind::cholesky, 1},
    Primitive{Op::substitute, "substitute", Kind::substitute, 2},
    Primitive{Op::solve, "solve", Kind::solve, 2},
};

inline constexpr int kMapOpCount = static_cast<int>(Op::input);

constexpr const Primitive& primitive(Op op) { return kPrimitives[static_cast<std::size_t>(op)]; }

/// Whether a sparse primitive adds its rows up.
constexpr bool sums_sparse_rows(Op op) { return op == Op::sparse_total || op == Op::sparse_gram; }

/// The element-wise primitive that joins two partial results of a reduction.
constexpr Op merge_op(Op reduction) { return reduction == Op::max ? Op::maximum : Op::add; }

static_assert(
    [] {
      int i = 0;
      for (const Primitive& row : kPrimitives) {
        if (static_cast<int>(row.op) != i || (row.kind == Kind::map) != (i < kMapOpCount)) {
          return false;
        }
        ++i;
      }
      return true;
    }(),
    "the table lists the primitives in the order of Op, the element-wise ones first");

}  // namespace samebits::detail

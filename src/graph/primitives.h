// The primitives: all that the passes and the back ends know. Every other operation is composed
// from them, in `ops`.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "samebits/types.h"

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
  rsqrt,
  cbrt,
  erf,
  erfc,
  erfinv,
  lgamma,
  digamma,
  polygamma,  ///< Of (order, x).
  zeta,       ///< Hurwitz's, of (exponent, offset).
  remainder,  ///< Has the sign of the dividend, as in C.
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
  // Element-wise, for integers alone.
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,  ///< Brings in the sign, if the dtype has one.
  count_ones,
  leading_zeros,
  threefry,  ///< Of (key, counter), as u64. Each one's low half is its first word.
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
  strided,  ///< Any strides over the row-major elements of its operand. Its own may overlap.
  concatenate,
  host,  ///< Calls a function of the user's.
  // These three run bodies: see graph/body.h. Only `result` reads them.
  scan,
  while_loop,
  cond,
  result,   ///< Result number `start` of its operand.
  convert,  ///< To another dtype.
  bitcast,  ///< The same bits, as another dtype of the same size.
  gather,   ///< Of (x, indices): NumPy's take_along_axis. An index out of range gives a fill value.
  scatter,  ///< Of (x, indices, terms): x, with each term added at its index, if that is in range.
  scatter_set,  ///< The same, where the last term for a place replaces its element.
  scatter_multiply,
  scatter_max,
  scatter_min,
  cumsum,  ///< With `upper`, these three run from the end.
  cumprod,
  cummax,
  argsort,  ///< Stable, as i64. With `upper`, the largest come first.
  sort,     ///< The floats themselves, in that order, from the least. Only a rewrite makes it.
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
  substitute,        ///< Solves a triangular system.
  solve,             ///< Solves any, by elimination.
  solve_triangular,  ///< As `solve`, from one triangle of the matrix.
  // These four pack their factors into one matrix: see ops/factorisations.h.
  lu,
  qr,
  eigh,
  svd,
};

/// Primitives of one kind share their shape rule and their treatment in every pass.
enum class Kind : std::uint8_t {
  source,       ///< Has no operands.
  annotation,   ///< Speaks to autodiff and computes nothing.
  view,         ///< Other strides over its operand's memory.
  concatenate,  ///< Becomes one copy per operand.
  host,         ///< The runtime runs it, between two stages.
  control,      ///< So it does these, whose bodies are programs of their own.
  result,       ///< The memory into which a control node writes.
  // Back ends have one kernel for each kind from here on.
  map,  ///< Element-wise, on operands of one shape.
  convert,
  gather,
  scatter,
  sequence,  ///< Along one axis, which keeps its extent.
  reduce,    ///< Along one axis, which stays with extent 1.
  sparse,
  gram,
  matmul,  ///< Over the last two axes. Any before them are a batch, the same in both operands.
  cholesky,
  substitute,
  solve,
  factor,  ///< Of a batch of matrices, with a result of the stated shape.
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
    Primitive{Op::rsqrt, "rsqrt", Kind::map, 1},
    Primitive{Op::cbrt, "cbrt", Kind::map, 1},
    Primitive{Op::erf, "erf", Kind::map, 1},
    Primitive{Op::erfc, "erfc", Kind::map, 1},
    Primitive{Op::erfinv, "erfinv", Kind::map, 1},
    Primitive{Op::lgamma, "lgamma", Kind::map, 1},
    Primitive{Op::digamma, "digamma", Kind::map, 1},
    Primitive{Op::polygamma, "polygamma", Kind::map, 2},
    Primitive{Op::zeta, "zeta", Kind::map, 2},
    Primitive{Op::remainder, "remainder", Kind::map, 2},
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
    Primitive{Op::bit_and, "bit_and", Kind::map, 2},
    Primitive{Op::bit_or, "bit_or", Kind::map, 2},
    Primitive{Op::bit_xor, "bit_xor", Kind::map, 2},
    Primitive{Op::shift_left, "shift_left", Kind::map, 2},
    Primitive{Op::shift_right, "shift_right", Kind::map, 2},
    Primitive{Op::count_ones, "count_ones", Kind::map, 1},
    Primitive{Op::leading_zeros, "leading_zeros", Kind::map, 1},
    Primitive{Op::threefry, "threefry", Kind::map, 2},
    Primitive{Op::input, "input", Kind::source, 0},
    Primitive{Op::constant, "constant", Kind::source, 0},
    Primitive{Op::stop_gradient, "stop_gradient", Kind::annotation, 1},
    Primitive{Op::custom, "custom", Kind::annotation, -1},
    Primitive{Op::complex, "complex", Kind::annotation, 1},
    Primitive{Op::broadcast, "broadcast", Kind::view, 1},
    Primitive{Op::reshape, "reshape", Kind::view, 1},
    Primitive{Op::transpose, "transpose", Kind::view, 1},
    Primitive{Op::slice, "slice", Kind::view, 1},
    Primitive{Op::strided, "strided", Kind::view, 1},
    Primitive{Op::concatenate, "concatenate", Kind::concatenate, -1},
    Primitive{Op::host, "host", Kind::host, -1},
    Primitive{Op::scan, "scan", Kind::control, -1},
    Primitive{Op::while_loop, "while_loop", Kind::control, -1},
    Primitive{Op::cond, "cond", Kind::control, -1},
    Primitive{Op::result, "result", Kind::result, 1},
    Primitive{Op::convert, "convert", Kind::convert, 1},
    Primitive{Op::bitcast, "bitcast", Kind::convert, 1},
    Primitive{Op::gather, "gather", Kind::gather, 2},
    Primitive{Op::scatter, "scatter", Kind::scatter, 3},
    Primitive{Op::scatter_set, "scatter_set", Kind::scatter, 3},
    Primitive{Op::scatter_multiply, "scatter_multiply", Kind::scatter, 3},
    Primitive{Op::scatter_max, "scatter_max", Kind::scatter, 3},
    Primitive{Op::scatter_min, "scatter_min", Kind::scatter, 3},
    Primitive{Op::cumsum, "cumsum", Kind::sequence, 1},
    Primitive{Op::cumprod, "cumprod", Kind::sequence, 1},
    Primitive{Op::cummax, "cummax", Kind::sequence, 1},
    Primitive{Op::argsort, "argsort", Kind::sequence, 1},
    Primitive{Op::sort, "sort", Kind::sequence, 1},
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
    Primitive{Op::solve_triangular, "solve_triangular", Kind::solve, 2},
    Primitive{Op::lu, "lu", Kind::factor, 1},
    Primitive{Op::qr, "qr", Kind::factor, 1},
    Primitive{Op::eigh, "eigh", Kind::factor, 1},
    Primitive{Op::svd, "svd", Kind::factor, 1},
};

/// The element-wise primitives that take floats, and all of them.
inline constexpr int kFloatOpCount = static_cast<int>(Op::bit_and);
inline constexpr int kMapOpCount = static_cast<int>(Op::input);

constexpr const Primitive& primitive(Op op) { return kPrimitives[static_cast<std::size_t>(op)]; }

/// Whether a primitive that computes takes operands of an integer dtype, or of bool. `divide` of
/// integers drops the fraction.
constexpr bool takes_integers(Op op, DType dtype) {
  switch (op) {
    case Op::copy:
    case Op::canonical:
    case Op::maximum:
    case Op::less:
    case Op::equal:
    case Op::where:
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor:
    case Op::convert:
    case Op::gather:
    case Op::scatter_set:
    case Op::scatter_max:
    case Op::scatter_min:
    case Op::cummax:
    case Op::argsort:
    case Op::max:
      return true;
    case Op::negate:
    case Op::abs:
    case Op::remainder:
    case Op::add:
    case Op::subtract:
    case Op::multiply:
    case Op::divide:
    case Op::shift_left:
    case Op::shift_right:
    case Op::count_ones:
    case Op::leading_zeros:
    case Op::bitcast:
    case Op::scatter:
    case Op::scatter_multiply:
    case Op::cumsum:
    case Op::cumprod:
    case Op::sum:
    case Op::dot:
      return dtype != DType::boolean;
    case Op::threefry:
      return dtype == DType::u64 || dtype == DType::i64;
    default:
      return false;
  }
}

/// Whether an element-wise primitive takes so few instructions that those of its loop count.
constexpr bool is_quick(Op op) {
  return op < Op::sqrt || (op >= Op::add && op <= Op::maximum) ||
         (op >= Op::less && op != Op::threefry);
}

/// Roughly what one takes, in additions.
constexpr int cost_of(Op op) { return is_quick(op) ? 1 : 16; }

constexpr bool takes_floats(Op op) { return op < Op::bit_and || op >= Op::input; }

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

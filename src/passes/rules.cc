#include "passes/rules.h"

#include <algorithm>
#include <cmath>

#include "graph/primitives.h"
#include "ops/ops.h"
#include "ops/sparse.h"
#include "passes/short_reductions.h"

namespace samebits::detail {
namespace {

// The sign of a zero counts.
bool holds(const Tensor& tensor, double number) {
  const std::optional<double> value = uniform_value(tensor);
  return value == number && std::signbit(*value) == std::signbit(number);
}

bool is_zero(const Tensor& tensor) { return uniform_value(tensor) == 0; }
bool is_one(const Tensor& tensor) { return uniform_value(tensor) == 1; }

// One element, which need not be known, spread over a shape.
bool is_scalar(const Tensor& tensor) {
  return tensor->op == Op::broadcast && tensor->operands[0].size() == 1;
}

// If `t` applies `op` and one of its first two operands passes `test`, the other.
template <class Test>
Tensor partner(const Tensor& t, Op op, Test test) {
  if (t->op != op) return {};
  if (test(t->operands[1])) return t->operands[0];
  return test(t->operands[0]) ? t->operands[1] : Tensor();
}

Tensor if_scalar(const Tensor& tensor) { return tensor && is_scalar(tensor) ? tensor : Tensor(); }

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

// Whether any regrouping of its axes is only a change of strides.
bool is_dense(const Tensor& tensor) {
  const Node* node = tensor.node();
  while (node->op == Op::slice && node->attributes.axis == 0) node = node->operands[0].node();
  return node->kind() != Kind::view;
}

// Required

Tensor drop_annotation(const Match& m) {
  return m.node->kind() == Kind::annotation ? m.node->operands[0] : Tensor();
}

// `canonical` is the copy that no rule drops.
Tensor copy_before_reshape(const Match& m) {
  const Tensor& t = m.node;
  if (t->op != Op::reshape && t->op != Op::strided) return {};
  const Tensor& from = t->operands[0];
  if (t->op == Op::strided) {
    if (is_dense(from)) return {};
    const Tensor dense =
        from->op == Op::reshape ? from->operands[0] : Tensor(Op::canonical, {from});
    return {Op::strided, {dense}, t->attributes};
  }
  if (is_dense(from) || without_ones(from.shape()) == without_ones(t.shape())) return {};
  return reshape({Op::canonical, {from}}, t.shape());
}

Tensor sparse_entries(const Match& m) { return lower_sparse(m.node); }

// Exact

Tensor drop_no_op(const Match& m) {
  const Tensor& t = m.node;
  if (t->operands.size() != 1) return {};
  const Tensor& from = t->operands[0];
  if (t->op == Op::negate && from->op == Op::negate) return from->operands[0];
  const bool is_view =
      (t->kind() == Kind::view && t->op != Op::strided) || t->kind() == Kind::concatenate;
  const bool same =
      is_view && t.shape() == from.shape() && std::ranges::is_sorted(t->attributes.order);
  return same ? from : Tensor();
}

Tensor drop_copy(const Match& m) { return m.node->op == Op::copy ? m.node->operands[0] : Tensor(); }

// Otherwise an empty value, which is not tiled, would make the rows that it reads exist whole.
Tensor drop_empty(const Match& m) {
  const Tensor& t = m.node;
  const auto is_empty = [](const Tensor& tensor) { return tensor.size() == 0; };
  if (t->kind() != Kind::source && t->kind() != Kind::host && is_empty(t))
    return constant({}, t.shape(), t.dtype());
  if (t->op != Op::concatenate || std::ranges::none_of(t->operands, is_empty)) return {};
  Tensors parts = t->operands;
  std::erase_if(parts, is_empty);
  return concatenate(parts, t->attributes.axis);
}

Tensor view_of_full(const Match& m) {
  const Tensor& t = m.node;
  if (t->kind() != Kind::view || !is_scalar(t->operands[0])) return {};
  return broadcast_to(reshape(t->operands[0]->operands[0], Shape(t.rank(), 1)), t.shape());
}

// Constants of one number then differ only in rank, so that equal ones become one node.
Tensor reshape_constant(const Match& m) {
  const Tensor& t = m.node;
  const std::optional<double> value =
      t->op == Op::reshape && t.size() == 1 ? uniform_value(t) : std::nullopt;
  return value ? full(t.shape(), *value, t.dtype()) : Tensor();
}

Tensor join_views(const Match& m) {
  const Tensor& t = m.node;
  if (t->kind() != Kind::view || t->op == Op::strided || t->operands[0]->op != t->op) return {};
  const Attributes& outer = t->attributes;
  const Attributes& inner = t->operands[0]->attributes;
  const Tensor& from = t->operands[0]->operands[0];
  if (t->op == Op::reshape) return reshape(from, t.shape());
  if (t->op == Op::broadcast) return broadcast_to(from, t.shape());
  if (t->op == Op::slice) {
    if (outer.axis != inner.axis) return {};
    return slice(from, outer.axis, inner.start + outer.start, inner.start + outer.stop);
  }
  std::vector<int> order = outer.order;
  for (int& axis : order) axis = inner.order[axis];
  return transpose(from, order);
}

// A repeat is a broadcast and a reshape. Along an axis of one element, it is the broadcast alone.
Tensor repeat_to_broadcast(const Match& m) {
  const Tensor& t = m.node;
  if (t->op != Op::reshape || t->operands[0]->op != Op::broadcast) return {};
  const Shape& wide = t->operands[0].shape();
  if (without_ones(wide) != without_ones(t.shape())) return {};
  const Tensor& from = t->operands[0]->operands[0];
  Shape narrow = t.shape();
  std::size_t axis = 0;
  for (Index& extent : narrow) {
    if (extent == 1) continue;
    while (wide[axis] == 1) ++axis;
    extent = from.shape()[axis++];
  }
  return broadcast_to(reshape(from, narrow), t.shape());
}

Tensor transpose_to_flag(const Match& m) {
  const Tensor& t = m.node;
  for (int i = 0; t->op == Op::matmul && i < 2; ++i) {
    if (t->operands[i]->op != Op::transpose) continue;
    std::vector<int> order = t->operands[i]->attributes.order;
    std::swap(order.end()[-2], order.back());
    if (!std::ranges::is_sorted(order)) continue;
    Tensors operands = t->operands;
    operands[i] = t->operands[i]->operands[0];
    Attributes attributes = t->attributes;
    attributes.transposed[i] = !attributes.transposed[i];
    return {Op::matmul, std::move(operands), std::move(attributes)};
  }
  return {};
}

// Each result is the same chain either way, and its readers find it in their own order.
Tensor transposed_product(const Match& m) {
  const Tensor& t = m.node;
  if (t->op != Op::transpose || t.rank() != 2 || t->attributes.order[0] == 0) return {};
  const Tensor& product = t->operands[0];
  if (product->op != Op::matmul || !m.owns[0]) return {};
  Attributes attributes = product->attributes;
  attributes.transposed = {!attributes.transposed[1], !attributes.transposed[0]};
  return {Op::matmul, {product->operands[1], product->operands[0]}, std::move(attributes)};
}

// The transpose then reaches the product, and the bias joins the map that reads the sum.
Tensor transposed_bias(const Match& m) {
  const Tensor& t = m.node;
  if (t->op != Op::transpose || t.rank() != 2 || t->operands[0]->op != Op::add || !m.owns[0])
    return {};
  const Tensors& terms = t->operands[0]->operands;
  if (terms[0]->op != Op::matmul || terms[1]->op != Op::broadcast) return {};
  const Tensor bias(Op::transpose, terms[1]->operands, t->attributes);
  return {Op::add, {{Op::transpose, {terms[0]}, t->attributes}, broadcast_to(bias, t.shape())}};
}

// A sum of one term only turns -0 into +0, which any other sum does as well.
Tensor drop_sum_of_one(const Match& m) {
  const Tensor& t = m.node;
  if (t->op != Op::sum || t->operands[0]->op != Op::sum) return {};
  const Tensor& inner = t->operands[0];
  if (t.shape() == inner.shape()) return inner;
  return inner.shape() == inner->operands[0].shape()
             ? Tensor(Op::sum, inner->operands, t->attributes)
             : Tensor();
}

Tensor times_one(const Match& m) {
  const Tensor& t = m.node;
  if (const Tensor factor = partner(t, Op::fma, is_one)) return factor + t->operands[2];
  return partner(t, Op::multiply, is_one);
}

Tensor scalar_times_ones(const Match& m) {
  return if_scalar(partner(m.node, Op::multiply, is_one));
}

Tensor over_one(const Match& m) {
  return m.node->op == Op::divide && is_one(m.node->operands[1]) ? m.node->operands[0] : Tensor();
}

// The reciprocal of a power of two is exact, and a product or a shift is several times as quick.
Tensor over_power_of_two(const Match& m) {
  const Tensor& t = m.node;
  if (t->op != Op::divide && t->op != Op::remainder) return {};
  const double divisor = uniform_value(t->operands[1]).value_or(0);
  int exponent = 0;
  if (std::abs(std::frexp(divisor, &exponent)) != 0.5 || std::abs(exponent) > 52) return {};
  const Tensor& x = t->operands[0];
  if (is_float(t.dtype())) return t->op == Op::divide ? x * (1 / divisor) : Tensor();
  if (divisor < 0) return {};
  // The quotient is rounded towards 0, and a shift rounds down.
  const Tensor raised =
      is_unsigned(t.dtype()) ? x : x + (broadcast_apply(Op::less, {x, 0}) * (divisor - 1));
  if (t->op == Op::divide) return broadcast_apply(Op::shift_right, {raised, exponent - 1.0});
  return x - (raised - broadcast_apply(Op::bit_and, {raised, divisor - 1}));
}

Tensor sort_without_positions(const Match& m) {
  const Tensor& t = m.node;
  if (t->op != Op::gather || !m.owns[1] || !is_float(t.dtype())) return {};
  const Tensor& order = t->operands[1];
  const bool sorts = order->op == Op::argsort && !order->attributes.upper &&
                     order->attributes.axis == t->attributes.axis &&
                     order->operands[0].node() == t->operands[0].node();
  return sorts ? Tensor(Op::sort, order->operands, order->attributes) : Tensor();
}

Tensor minus_zero(const Match& m) {
  const Tensor& t = m.node;
  if (t->op == Op::subtract && holds(t->operands[1], 0.0)) return t->operands[0];
  return partner(t, Op::add, [](const Tensor& term) { return holds(term, -0.0); });
}

// Besides saving work, this keeps a cotangent that is the same for every row from being made as
// tall as the data.
Tensor broadcast_last(const Match& m) {
  const Tensor& t = m.node;
  const auto is_broadcast = [](const Tensor& operand) { return operand->op == Op::broadcast; };
  if ((t->kind() != Kind::map && t->kind() != Kind::convert) || t->op == Op::canonical) return {};
  if (!std::ranges::all_of(t->operands, is_broadcast)) return {};
  std::vector<Term> small;
  for (const Tensor& operand : t->operands) small.emplace_back(operand->operands[0]);
  const Tensor result = broadcast_apply(t->op, small, t->attributes);
  return result.shape() == t.shape() ? Tensor() : broadcast_to(result, t.shape());
}

// NOLINTNEXTLINE(misc-no-recursion)
bool is_indicator(const Tensor& t, int depth = 4) {
  if (t->op == Op::less || t->op == Op::equal) return true;
  const bool joins = t->op == Op::multiply || t->op == Op::maximum || t->kind() == Kind::view;
  return joins && depth > 0 && is_indicator(t->operands[0], depth - 1) &&
         is_indicator(t->operands.back(), depth - 1);
}

// If `t` is bools made from numbers that are all 0 or 1, those numbers, in its shape.
Tensor indicators_behind(const Tensor& t) {
  const bool is_view = t->kind() == Kind::view;
  const Tensor& made = is_view ? t->operands[0] : t;
  if (made->op != Op::convert || t.dtype() != DType::boolean || !is_indicator(made->operands[0]))
    return {};
  return is_view ? Tensor(t->op, made->operands, t->attributes) : made->operands[0];
}

// A comparison stays in its operands' dtype for as long as it can, so that it fuses with them.
Tensor skip_bools(const Match& m) {
  const Tensor& t = m.node;
  const Op op = t->op;
  if (op != Op::convert && op != Op::bit_and && op != Op::bit_or && op != Op::bit_xor) return {};
  const Tensor a = indicators_behind(t->operands[0]);
  if (!a) return {};
  const auto converted = [&](const Tensor& x) {
    return x.dtype() == t.dtype() ? x : Tensor(Op::convert, {x}, {.dtype = t.dtype()});
  };
  if (op == Op::convert) return converted(a);
  if (op == Op::bit_xor)
    return uniform_value(t->operands[1]) > 0 ? converted({Op::equal, {a, zeros_like(a)}})
                                             : Tensor();
  const Tensor b = indicators_behind(t->operands[1]);
  if (!b || a.dtype() != b.dtype() || a.dtype() == DType::boolean) return {};
  return converted({op == Op::bit_and ? Op::multiply : Op::maximum, {a, b}});
}

// Algebraic

Tensor plus_zero(const Match& m) {
  const Tensor& t = m.node;
  if (t->op == Op::fma && is_zero(t->operands[2])) return t->operands[0] * t->operands[1];
  return partner(t, Op::add, is_zero);
}

Tensor zeros_plus_scalar(const Match& m) { return if_scalar(partner(m.node, Op::add, is_zero)); }

Tensor times_zero(const Match& m) {
  const Tensor& t = m.node;
  if (partner(t, Op::fma, is_zero)) return t->operands[2];
  return partner(t, Op::multiply, is_zero) ? zeros_like(t) : Tensor();
}

Tensor scalar_times_zeros(const Match& m) {
  return if_scalar(partner(m.node, Op::multiply, is_zero)) ? zeros_like(m.node) : Tensor();
}

Tensor zero_over(const Match& m) {
  const Tensor& t = m.node;
  return t->op == Op::divide && is_float(t.dtype()) && is_zero(t->operands[0]) ? zeros_like(t)
                                                                               : Tensor();
}

Tensor contract(const Match& m) {
  const Tensor& t = m.node;
  for (int i = 0; t->op == Op::add && is_float(t.dtype()) && i < 2; ++i) {
    const Tensor& product = t->operands[i];
    if (product->op != Op::multiply || !m.owns[i]) continue;
    return fma(product->operands[0], product->operands[1], t->operands[1 - i]);
  }
  return {};
}

constexpr std::array kRules = {
    Rule{"drop annotation", Level::required, drop_annotation},
    Rule{"sparse entries", Level::required, sparse_entries},
    Rule{"drop no-op", Level::exact, drop_no_op},
    Rule{"drop copy", Level::exact, drop_copy},
    Rule{"drop empty", Level::exact, drop_empty},
    Rule{"join views", Level::exact, join_views},
    Rule{"reshape of full", Level::exact, view_of_full},
    Rule{"reshape of constant", Level::exact, reshape_constant},
    Rule{"repeat to broadcast", Level::exact, repeat_to_broadcast},
    Rule{"copy before reshape", Level::required, copy_before_reshape},
    Rule{"transpose into matmul", Level::exact, transpose_to_flag},
    Rule{"transposed product", Level::exact, transposed_product},
    Rule{"transposed bias", Level::exact, transposed_bias},
    Rule{"one-axis sum", Level::exact, drop_sum_of_one},
    Rule{"unroll short sum", Level::exact, unroll_short_reduction, true},
    Rule{"sort values", Level::exact, sort_without_positions},
    Rule{"scalar * ones", Level::exact, scalar_times_ones},
    Rule{"x * 1", Level::exact, times_one},
    Rule{"x / 1", Level::exact, over_one},
    Rule{"x / 2", Level::exact, over_power_of_two},
    Rule{"x - 0", Level::exact, minus_zero},
    Rule{"skip bools", Level::exact, skip_bools},
    Rule{"zeros + scalar", Level::algebraic, zeros_plus_scalar},
    Rule{"x + 0", Level::algebraic, plus_zero},
    Rule{"scalar * zeros", Level::algebraic, scalar_times_zeros},
    Rule{"x * 0", Level::algebraic, times_zero},
    Rule{"0 / x", Level::algebraic, zero_over},
    Rule{"a * b + c", Level::algebraic, contract},
    Rule{"broadcast last", Level::exact, broadcast_last},
};

}  // namespace

std::span<const Rule> rewrite_rules() { return kRules; }

}  // namespace samebits::detail

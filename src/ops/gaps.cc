#include "ops/gaps.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "graph/primitives.h"
#include "ops/ops.h"

namespace samebits::detail {
namespace {

bool keeps_places(const Tensor& t) {
  return t->op == Op::copy || t->op == Op::convert || t->kind() == Kind::annotation;
}

bool moves(const Tensor& t) {
  if (t->op == Op::convert) return is_integer(t.dtype()) && is_integer(t->operands[0].dtype());
  return t->op == Op::copy || t->op == Op::stop_gradient || t->op == Op::concatenate ||
         t->op == Op::gather || t->op == Op::scatter_set || t->kind() == Kind::view;
}

bool has_indices(const Tensor& t) { return t->op == Op::gather || t->op == Op::scatter_set; }

bool leaves_gaps(const Tensor& t) {
  if (t->op != Op::gather) return false;
  const double fill = t->attributes.values[0];
  return std::isnan(fill) || (is_integer(t.dtype()) && std::isinf(fill));
}

// The moves that made `x`, in order. The walk leaves out what only made indices.
Tensors moves_before(const Tensor& x) {
  std::unordered_set<const Node*> indices;
  Tensors order = post_order({x}, [&](const Tensor& t) {
    if (has_indices(t) &&
        std::ranges::count(t->operands, t->operands[1].node(), &Tensor::node) == 1)
      indices.insert(t->operands[1].node());
    return !moves(t) || indices.contains(t.node());
  });
  std::erase_if(order, std::not_fn(moves));
  return order;
}

}  // namespace

double missing_value(DType dtype) {
  if (!is_integer(dtype)) return kNaN;
  return is_unsigned(dtype) ? kInfinity : -kInfinity;
}

Tensor gaps_of(const Tensor& x, DType dtype) {
  std::unordered_map<const Node*, Tensor> gaps;
  const auto has_gaps = [&](const Tensor& t) { return gaps.contains(t.node()); };
  for (const Tensor& t : moves_before(x)) {
    Tensors operands = t->operands;
    Tensors moved = operands;
    if (has_indices(t)) moved.erase(moved.begin() + 1);
    if (!leaves_gaps(t) && std::ranges::none_of(moved, has_gaps)) continue;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      Tensor& each = operands[i];
      if (i != 1 || !has_indices(t))
        each = has_gaps(each) ? gaps[each.node()] : zeros(each.shape(), dtype);
    }
    Attributes attributes = t->attributes;
    if (t->op == Op::gather) attributes.values = {leaves_gaps(t) ? kNaN : 0};
    gaps[t.node()] = keeps_places(t) ? operands[0] : Tensor(t->op, operands, attributes);
  }
  return gaps[x.node()];
}

}  // namespace samebits::detail

#include "passes/rules.h"

#include <algorithm>

#include "ops/ops.h"

namespace samebits::detail {
namespace {

bool is_one(const Tensor& tensor) {
  const Node* node = tensor.node();
  while (node->kind() == Kind::view) node = node->operands[0].node();
  return node->op == Op::constant && node->attributes.values == std::vector{1.0};
}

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

Tensor drop_annotation(const Tensor& t) {
  return t->kind() == Kind::annotation ? t->operands[0] : Tensor();
}

Tensor copy_before_reshape(const Tensor& t) {
  if (t->op != Op::reshape) return {};
  const Tensor& from = t->operands[0];
  if (is_dense(from) || without_ones(from.shape()) == without_ones(t.shape())) return {};
  return reshape({Op::copy, {from}}, t.shape());
}

Tensor join_views(const Tensor& t) {
  if ((t->op != Op::reshape && t->op != Op::broadcast) || t->operands[0]->op != t->op) return {};
  const Tensor& from = t->operands[0]->operands[0];
  return t->op == Op::reshape ? reshape(from, t.shape()) : broadcast_to(from, t.shape());
}

// Otherwise an empty value, which is not tiled, would make the rows that it reads exist whole.
Tensor drop_empty(const Tensor& t) {
  const auto is_empty = [](const Tensor& tensor) { return tensor.size() == 0; };
  if (t->kind() != Kind::source && is_empty(t)) return constant(t.dtype(), t.shape(), {});
  if (t->op != Op::concatenate) return {};
  Tensors parts = t->operands;
  const bool dropped = std::erase_if(parts, is_empty) > 0;
  if (parts.size() == 1) return parts[0];
  return dropped ? concatenate(parts, t->attributes.axis) : Tensor();
}

Tensor drop_times_one(const Tensor& t) {
  if (t->op == Op::multiply && is_one(t->operands[0])) return t->operands[1];
  if ((t->op == Op::multiply || t->op == Op::divide) && is_one(t->operands[1])) {
    return t->operands[0];
  }
  return {};
}

// Besides saving work, this keeps a cotangent that is the same for every row from being made as
// tall as the data.
Tensor broadcast_last(const Tensor& t) {
  const auto is_broadcast = [](const Tensor& operand) { return operand->op == Op::broadcast; };
  if (t->kind() != Kind::map || t->op == Op::copy) return {};
  if (!std::ranges::all_of(t->operands, is_broadcast)) return {};
  std::vector<Term> small;
  for (const Tensor& operand : t->operands) small.emplace_back(operand->operands[0]);
  const Tensor result = broadcast_apply(t->op, small);
  return result.shape() == t.shape() ? Tensor() : broadcast_to(result, t.shape());
}

constexpr std::array kRules = {
    Rule{"drop annotation", true, drop_annotation},
    Rule{"join views", false, join_views},
    Rule{"copy before reshape", true, copy_before_reshape},
    Rule{"drop empty", false, drop_empty},
    Rule{"x * 1, x / 1", false, drop_times_one},
    Rule{"broadcast last", false, broadcast_last},
};

}  // namespace

std::span<const Rule> rewrite_rules() { return kRules; }

}  // namespace samebits::detail

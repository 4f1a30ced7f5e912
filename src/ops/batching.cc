#include "ops/batching.h"

#include <algorithm>
#include <unordered_map>

#include "graph/primitives.h"
#include "ops/factorisations.h"
#include "ops/ops.h"

namespace samebits::detail {
namespace {

Shape with_first_axis(Shape shape, Index count) {
  shape.insert(shape.begin(), count);
  return shape;
}

Tensor for_each_of(Index count, const Tensor& x) {
  return broadcast_to(x, with_first_axis(x.shape(), count));
}

// Operands that are the same for every row have no first axis for them yet.
Tensor batched_node(const Tensor& node, Tensors operands, Index count) {
  if (node->kind() == Kind::matmul) return matmul(operands[0], operands[1]);
  if (node->kind() == Kind::solve)
    return broadcast_solve(node->op, operands[0], operands[1], node->attributes);
  if (node->kind() == Kind::factor)
    return packed_factors(node->op, operands[0], static_cast<Index>(node->attributes.values[0]));
  if (node->kind() == Kind::gather && operands[0].node() == node->operands[0].node()) {
    const int axis = node->attributes.axis;
    return with_batch_in_axis(operands[1], axis, [&](const Tensor& indices) {
      return Tensor(Op::gather, {operands[0], indices}, node->attributes);
    });
  }
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].node() == node->operands[i].node())
      operands[i] = for_each_of(count, operands[i]);
  }
  Attributes attributes = node->attributes;
  attributes.shape = with_first_axis(node.shape(), count);
  if (node->kind() >= Kind::cholesky) {
    for (Tensor& operand : operands) {
      Shape shape(operand.shape().begin() + 1, operand.shape().end());
      shape[0] *= count;
      operand = reshape(operand, shape);
    }
    return reshape({node->op, operands, attributes}, attributes.shape);
  }
  if (attributes.axis != kNoAxis) ++attributes.axis;
  for (int& axis : attributes.order) ++axis;
  if (node->op == Op::transpose) attributes.order.insert(attributes.order.begin(), 0);
  return {node->op, std::move(operands), std::move(attributes)};
}

}  // namespace

Tensor for_all_rows(const Tensor& result, const Tensor& row, const Tensor& rows) {
  const Index count = rows.shape()[0];
  std::unordered_map<const Node*, Tensor> batched = {{row.node(), rows}};
  const auto varies = [&](const Tensor& tensor) { return batched.contains(tensor.node()); };
  for (const Tensor& node : post_order({result}, older_than({row}))) {
    if (std::ranges::none_of(node->operands, varies)) continue;
    if (node->kind() == Kind::host || node.rank() + 2 > kMaxRank) return {};
    Tensors operands = node->operands;
    for (Tensor& operand : operands) {
      if (operand.rank() == kMaxRank) return {};
      if (varies(operand)) operand = batched[operand.node()];
    }
    batched[node.node()] = batched_node(node, std::move(operands), count);
  }
  return varies(result) ? batched[result.node()] : for_each_of(count, result);
}

}  // namespace samebits::detail

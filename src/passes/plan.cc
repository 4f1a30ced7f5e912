#include "passes/plan.h"

#include <algorithm>
#include <unordered_map>

#include "core/error.h"
#include "passes/passes.h"

namespace samebits::detail {

Plan make_plan(const Tensors& parameters, const Tensors& outputs, bool is_body) {
  std::unordered_map<const Node*, int> arguments;
  int argument = 0;
  for (const Tensor& parameter : parameters) arguments[parameter.node()] = argument++;
  for (const Tensor& output : outputs) arguments[output.node()] = argument++;

  Plan plan;
  plan.is_body = is_body;
  std::unordered_map<const Node*, int> positions;
  const Tensors order = post_order(outputs);
  for (const Tensor& tensor : is_body ? with_updates_last(order) : order) {
    const auto index = static_cast<int>(plan.values.size());
    positions[tensor.node()] = index;
    Value value;
    value.tensor = tensor;
    for (const Tensor& operand : tensor->operands)
      value.operands.push_back(positions[operand.node()]);
    value.base = value.kind() == Kind::view ? plan.values[value.operands[0]].base : index;
    if (const auto found = arguments.find(tensor.node()); found != arguments.end()) {
      value.argument = found->second;
    } else if (tensor->in_memory()) {
      value.argument = argument++;
      plan.stored.push_back(tensor);
    } else if (tensor->op == Op::input) {
      fail("the graph reads a variable, or a traced tensor, that is not among its arguments");
    }
    if (value.computed()) {
      value.group = index;
      for (const int operand : value.operands) {
        plan.values[plan.values[operand].base].readers.push_back(index);
      }
    }
    plan.values.push_back(std::move(value));
  }
  return plan;
}

Operand Plan::window(int index) const {
  const Value& value = values[index];
  return {value.space, value.tensor.dtype(), values[values[value.base].owner].argument,
          value.offset, value.stride};
}

bool Plan::reads_by_row(const Value& reader, int operand) const {
  const int axis = values[reader.operands[operand]].row_axis;
  return reader.tiled() && axis != kNoAxis &&
         loop_axis_of(reader.tensor, operand, axis) == reader.loop_axis;
}

Shape loop_extents(const Tensor& tensor) {
  const Tensor& first = tensor->operands[0];
  switch (tensor->kind()) {
    case Kind::matmul: {
      Shape extents = tensor.shape();
      std::ranges::rotate(extents, extents.end() - 2);
      extents.insert(extents.begin() + 2,
                     first.shape().end()[tensor->attributes.transposed[0] ? -2 : -1]);
      return extents;
    }
    case Kind::sparse: {
      const Shape& matrix = tensor->attributes.shape;
      if (tensor->op == Op::unpack) return matrix;
      return {tensor.shape()[0], tensor.shape()[1], matrix[sums_sparse_rows(tensor->op) ? 0 : 1]};
    }
    case Kind::gram:
      return {tensor.shape()[0], tensor.shape()[1], first.shape()[0]};
    case Kind::scatter:
      return tensor->operands[1].shape();
    case Kind::reduce:
    case Kind::substitute:
    case Kind::factor:
      return first.shape();
    default:
      return tensor.shape();
  }
}

int loop_axis_of(const Tensor& tensor, int operand, int axis) {
  const Kind kind = tensor->kind();
  if (kind == Kind::sparse) {
    if (operand == 0 && axis == 0) return sums_sparse_rows(tensor->op) ? 2 : 0;
    if (operand == 4) return axis == 0 ? 2 : (tensor->op == Op::sparse_gram ? kNoAxis : 1);
    return operand == kResult ? axis : kNoAxis;
  }
  if (kind == Kind::gram && operand != kResult) return axis == 0 ? 2 : (operand == 0 ? 0 : kNoAxis);
  if (kind != Kind::matmul) {
    const bool lacks = (kind == Kind::reduce && operand == kResult) ||
                       (kind == Kind::gather && operand == 0) ||
                       (kind == Kind::scatter && operand <= 0);
    return lacks && axis == tensor->attributes.axis ? kNoAxis : axis;
  }
  int side = axis - (tensor.rank() - 2);
  if (side < 0) return 3 + axis;
  if (operand == kResult) return side;
  if (tensor->attributes.transposed[operand]) side = 1 - side;
  return side == operand ? side : 2;
}

int reduced_axis(const Tensor& tensor) {
  if (tensor->op >= Op::sparse_product && tensor->op <= Op::matmul) return 2;
  return tensor->kind() == Kind::reduce ? tensor->attributes.axis : kNoAxis;
}

}  // namespace samebits::detail

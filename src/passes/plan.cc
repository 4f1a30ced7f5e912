#include "passes/plan.h"

#include <unordered_map>

#include "core/error.h"

namespace samebits::detail {

Plan make_plan(const Tensors& inputs, const Tensors& outputs) {
  std::unordered_map<const Node*, int> arguments;
  int argument = 0;
  for (const Tensor& input : inputs) arguments[input.node()] = argument++;
  for (const Tensor& output : outputs) arguments[output.node()] = argument++;

  Plan plan;
  std::unordered_map<const Node*, int> positions;
  for (const Tensor& tensor : post_order(outputs)) {
    const auto index = static_cast<int>(plan.values.size());
    positions[tensor.node()] = index;
    Value value;
    value.tensor = tensor;
    for (const Tensor& operand : tensor->operands)
      value.operands.push_back(positions[operand.node()]);
    value.base = value.kind() == Kind::view ? plan.values[value.operands[0]].base : index;
    if (const auto found = arguments.find(tensor.node()); found != arguments.end()) {
      value.argument = found->second;
    } else if (tensor->op == Op::input) {
      fail("the graph reads a placeholder that is not among the function's parameters");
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

Shape loop_extents(const Tensor& tensor) {
  const Shape& first = tensor->operands[0].shape();
  if (tensor->kind() == Kind::matmul) return {first[0], tensor.shape()[1], first[1]};
  return tensor->kind() == Kind::concatenate ? tensor.shape() : first;
}

int loop_axis_of(const Tensor& tensor, int operand, int axis) {
  if (tensor->kind() != Kind::matmul) return axis;
  return axis == operand ? axis : 2;
}

int reduced_axis(const Tensor& tensor) {
  if (tensor->kind() == Kind::matmul) return 2;
  return tensor->kind() == Kind::reduce ? tensor->attributes.axis : kNoAxis;
}

}  // namespace samebits::detail

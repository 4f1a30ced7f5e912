#include "autodiff/rules.h"

#include "graph/shape_rules.h"
#include "ops/ops.h"

namespace samebits::detail {
namespace {

// Last axis first, so that rows come last and can be tiled.
Tensor sum_to(Tensor g, const Shape& shape) {
  for (int axis = g.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != g.shape()[axis]) g = sum(g, axis);
  }
  return g;
}

Tensor untranspose(const Tensor& g, const std::vector<int>& order) {
  std::vector<int> inverse(order.size());
  for (int axis = 0; axis < g.rank(); ++axis) inverse[order[axis]] = axis;
  return transpose(g, inverse);
}

Tensor unslice(const Tensor& g, const Shape& whole, const Attributes& cut) {
  const auto zeros = [&](Index extent) {
    Shape shape = whole;
    shape[cut.axis] = extent;
    return full(g.dtype(), shape, 0);
  };
  return concatenate({zeros(cut.start), g, zeros(whole[cut.axis] - cut.stop)}, cut.axis);
}

Tensor part_of(const Tensor& g, const Tensors& parts, int part, int axis) {
  Index start = 0;
  for (int i = 0; i < part; ++i) start += parts[i].shape()[axis];
  return slice(g, axis, start, start + parts[part].shape()[axis]);
}

// Tied maxima share the cotangent equally.
Tensor share_among_maxima(const Tensor& g, const Tensor& x, const Tensor& largest, int axis) {
  const Tensor is_largest = equal(x, largest);
  return where(is_largest, g / sum(is_largest, axis), 0.0);
}

}  // namespace

Tensor pull_back(const Tensor& result, const Tensor& cotangent, int operand) {
  const Tensor& g = cotangent;
  const Tensors& all = result->operands;
  const Attributes& attributes = result->attributes;
  const bool first = operand == 0;
  const Tensor& x = all[operand];
  const Tensor& other = first && all.size() > 1 ? all[1] : all[0];
  switch (result->op) {
    case Op::copy:
    case Op::canonical:
    case Op::add:
      return g;
    case Op::negate:
      return -g;
    case Op::abs:
      return g * (less(0.0, x) - less(x, 0.0));
    case Op::sqrt:
      return g / (result + result);
    case Op::exp:
      return g * result;
    case Op::log:
      return g / x;
    case Op::log1p:
      return g / (x + 1.0);
    case Op::tanh:
      return g * fma(-result, result, 1.0);
    case Op::sigmoid:
      return g * (result * sigmoid(-x));  // 1 - result would lose the upper tail.
    case Op::softplus:
      return g * sigmoid(x);
    case Op::subtract:
      return first ? g : -g;
    case Op::multiply:
    case Op::dot:
      return g * other;
    case Op::divide:
      return first ? g / other : -(g * (result / x));
    case Op::maximum:
      return where(less(other, x), g, where(equal(other, x), g * 0.5, 0.0));
    case Op::fma:
      return operand == 2 ? g : g * other;
    case Op::where:
      if (first) return {};
      return operand == 1 ? where(all[0], g, 0.0) : where(all[0], 0.0, g);
    case Op::less:
    case Op::equal:
    case Op::input:
    case Op::constant:
    case Op::stop_gradient:
      return {};
    case Op::custom:
      return first ? Tensor() : attributes.rule(result, g, operand);
    case Op::broadcast:
      return sum_to(g, x.shape());
    case Op::reshape:
      return reshape(g, x.shape());
    case Op::transpose:
      return untranspose(g, attributes.order);
    case Op::slice:
      return unslice(g, x.shape(), attributes);
    case Op::concatenate:
      return part_of(g, all, operand, attributes.axis);
    case Op::sum:
      return broadcast_to(g, x.shape());
    case Op::max:
      return share_among_maxima(g, x, result, attributes.axis);
    case Op::matmul:
      return first ? matmul(g, transpose(other)) : matmul(transpose(other), g);
    case Op::cholesky:
    case Op::solve:
      break;
  }
  reject(primitive(result->op).name, all, "it has no derivative rule");
}

}  // namespace samebits::detail

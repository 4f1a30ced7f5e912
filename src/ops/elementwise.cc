#include <utility>

#include "graph/shape_rules.h"
#include "ops/ops.h"

namespace samebits::detail {

Tensor broadcast_apply(Op op, const std::vector<Term>& terms, Attributes attributes) {
  Tensors tensors;
  for (const Term& term : terms) {
    if (const auto* tensor = std::get_if<Tensor>(&term)) tensors.push_back(*tensor);
  }
  if (tensors.empty()) reject(primitive(op).name, {}, "no operand is a tensor");
  Shape shape;
  for (const Tensor& tensor : tensors) {
    const auto common = common_shape(shape, tensor.shape());
    if (!common) reject(primitive(op).name, tensors, "the shapes do not broadcast");
    shape = *common;
  }
  Tensors operands;
  for (const Term& term : terms) {
    const auto* number = std::get_if<double>(&term);
    operands.push_back(number != nullptr ? full(tensors[0].dtype(), shape, *number)
                                         : broadcast_to(std::get<Tensor>(term), shape));
  }
  return {op, std::move(operands), std::move(attributes)};
}

Tensor less(const Term& a, const Term& b) { return broadcast_apply(Op::less, {a, b}); }
Tensor equal(const Term& a, const Term& b) { return broadcast_apply(Op::equal, {a, b}); }

Tensor where(const Term& condition, const Term& yes, const Term& no) {
  return broadcast_apply(Op::where, {condition, yes, no});
}

Tensor if_nan(const Tensor& x, const Term& yes, const Term& no) {
  return where(equal(x, x), no, yes);
}

Tensor clip(const Tensor& x, const Term& least, const Term& most) {
  return minimum(maximum(x, least), most);
}

Tensor with_derivative(const Tensor& value, Tensors operands, DerivativeRule rule) {
  operands.insert(operands.begin(), value);
  return {Op::custom, std::move(operands), {.rule = rule}};
}

}  // namespace samebits::detail

namespace samebits {

using namespace detail;

Tensor operator-(const Tensor& x) { return {Op::negate, {x}}; }
Tensor operator+(const Term& a, const Term& b) { return broadcast_apply(Op::add, {a, b}); }
Tensor operator-(const Term& a, const Term& b) { return broadcast_apply(Op::subtract, {a, b}); }
Tensor operator*(const Term& a, const Term& b) { return broadcast_apply(Op::multiply, {a, b}); }
Tensor operator/(const Term& a, const Term& b) { return broadcast_apply(Op::divide, {a, b}); }
Tensor maximum(const Term& a, const Term& b) { return broadcast_apply(Op::maximum, {a, b}); }
Tensor minimum(const Term& a, const Term& b) {
  const auto negated = [](const auto& x) -> Term { return -x; };
  return -maximum(std::visit(negated, a), std::visit(negated, b));
}

Tensor fma(const Term& a, const Term& b, const Term& c) {
  return broadcast_apply(Op::fma, {a, b, c});
}

Tensor abs(const Tensor& x) { return {Op::abs, {x}}; }
Tensor square(const Tensor& x) { return x * x; }
Tensor sqrt(const Tensor& x) { return {Op::sqrt, {x}}; }
Tensor exp(const Tensor& x) { return {Op::exp, {x}}; }
Tensor log(const Tensor& x) { return {Op::log, {x}}; }
Tensor log1p(const Tensor& x) { return {Op::log1p, {x}}; }
Tensor tanh(const Tensor& x) { return {Op::tanh, {x}}; }
Tensor sigmoid(const Tensor& x) { return {Op::sigmoid, {x}}; }
Tensor softplus(const Tensor& x) { return {Op::softplus, {x}}; }

Tensor relu(const Tensor& x) {
  return with_derivative(where(less(x, 0.0), 0.0, x), {x},
                         [](const Tensor& result, const Tensor& cotangent, int /*operand*/) {
                           return where(result, cotangent, 0.0);
                         });
}

Tensor stop_gradient(const Tensor& x) { return {Op::stop_gradient, {x}}; }

}  // namespace samebits

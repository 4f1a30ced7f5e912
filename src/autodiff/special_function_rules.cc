#include <numbers>

#include "autodiff/rules.h"
#include "graph/primitives.h"
#include "ops/ops.h"

namespace samebits::detail {
namespace {

constexpr double kSlopeOfErf = 2 * std::numbers::inv_sqrtpi;

// A known number stays one, so that it is not computed for each element.
Term successor(const Tensor& x) {
  const std::optional<double> known = uniform_value(x);
  return known ? Term(*known + 1) : Term(x + 1);
}

}  // namespace

Tensor special_function_rule(const Tensor& result, const Tensor& cotangent, int operand) {
  const Tensor& g = cotangent;
  const Tensors& all = result->operands;
  const bool first = operand == 0;
  const Tensor& x = all[operand];
  switch (result->op) {
    case Op::rsqrt:
      return g * (result * -0.5 / x);
    case Op::cbrt:
      return g / (square(result) * 3);
    case Op::erf:
      return g * (exp(-square(x)) * kSlopeOfErf);
    case Op::erfc:
      return g * (exp(-square(x)) * -kSlopeOfErf);
    case Op::erfinv:
      return g * (exp(square(result)) * (1 / kSlopeOfErf));
    case Op::lgamma:
      return g * digamma(x);
    case Op::digamma:
      return g * polygamma(1, x);
    case Op::polygamma:
      return first ? Tensor() : g * broadcast_apply(Op::polygamma, {successor(all[0]), x});
    case Op::zeta:
      if (first) reject("zeta", all, "it has no derivative with respect to its exponent");
      return g * (-all[0] * broadcast_apply(Op::zeta, {successor(all[0]), x}));
    case Op::remainder:
      // The quotient itself could round up to the next whole number.
      return first ? g : g * round((result - all[0]) / x);
    default:
      reject(primitive(result->op).name, all, "it has no derivative rule");
  }
}

}  // namespace samebits::detail

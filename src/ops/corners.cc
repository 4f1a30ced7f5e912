#include "ops/corners.h"

#include "graph/primitives.h"
#include "ops/ops.h"

namespace samebits::detail {
namespace {

Tensor with_role(Role role, Tensors operands, DerivativeRule rule) {
  return {Op::custom, std::move(operands), {.start = static_cast<Index>(role), .rule = rule}};
}

// Divides an expression by a node that is a factor of its terms, without a division.
class Quotient {
 public:
  Quotient(const Tensor& dividend, const Tensor& factor) : factor_(factor.node()) {
    constexpr int kDepth = 6;  // The cotangent of a power is found well within it.
    const Part part = of(dividend, kDepth);
    value = part.value;
    is_exact = value && !part.has_remainder;
  }

  Tensor value;  // Of the terms that have the factor. The empty handle if none has.
  bool is_exact;

 private:
  struct Part {
    Tensor value;
    bool has_remainder = true;
  };

  static Part joined(const Part& a, const Part& b) {
    return {a.value && b.value ? a.value + b.value : (a.value ? a.value : b.value),
            a.has_remainder || b.has_remainder};
  }

  // NOLINTBEGIN(misc-no-recursion)
  [[nodiscard]] Part of_product(const Tensor& t, int depth) const {
    for (const int i : {1, 0}) {
      const Part part = of(t->operands[i], depth);
      if (part.value) return {part.value * t->operands[1 - i], part.has_remainder};
    }
    return {};
  }

  // For an operation that is linear in that operand.
  [[nodiscard]] Part of_operand(const Tensor& t, int operand, int depth) const {
    const Part part = of(t->operands[operand], depth);
    if (!part.value) return {};
    Tensors operands = t->operands;
    operands[operand] = part.value;
    return {{t->op, operands, t->attributes}, part.has_remainder};
  }

  [[nodiscard]] Part of(const Tensor& t, int depth) const {
    if (t.node() == factor_) return {ones_like(t), false};
    const Tensors& all = t->operands;
    if (t->op == Op::reshape) return of_operand(t, 0, depth);
    if (role_of(t) == Role::guard) {
      const Part part = of(all[1], depth);
      return part.value ? Part{finite_unless(part.value, all[2]), part.has_remainder} : Part{};
    }
    if (depth-- == 0) return {};
    if (t->op == Op::negate || t->op == Op::divide) return of_operand(t, 0, depth);
    if (t->op == Op::add) return joined(of(all[0], depth), of(all[1], depth));
    if (t->op == Op::multiply) return of_product(t, depth);
    if (t->op == Op::fma) return joined(of_product(t, depth), of(all[2], depth));
    const double exponent = t->op == Op::pow ? uniform_value(all[1]).value_or(0) : 0;
    const Part base = exponent > 1 ? of(all[0], depth) : Part{};
    return base.value ? Part{base.value * pow(all[0], exponent - 1), base.has_remainder} : Part{};
  }
  // NOLINTEND(misc-no-recursion)

  const Node* factor_;
};

// These two are each other's transpose. A tangent of 0 leaves a vector where it is. But a cotangent
// of 0 may be the very factor that would make the product smooth, and so proves nothing.
Tensor undefined_if_moved(const Tensor& tangent, const Tensor& norm);

Tensor undefined_at_zero(const Tensor& cotangent, const Tensor& norm) {
  return with_derivative(cotangent * where(norm, 1, kNaN), {cotangent, stop_gradient(norm)},
                         [](const Tensor& result, const Tensor& g, int) {
                           return undefined_if_moved(g, result->operands[2]);
                         });
}

Tensor undefined_if_moved(const Tensor& tangent, const Tensor& norm) {
  return with_derivative(where(norm, tangent, where(tangent, kNaN, tangent)), {tangent, norm},
                         [](const Tensor& result, const Tensor& g, int) {
                           return undefined_at_zero(g, result->operands[2]);
                         });
}

// The operands are the value, the vector, the divisor and the norm.
Tensor slope_of_direction(const Tensor& direction, const Tensor& g, int operand) {
  const Tensor& divisor = direction->operands[2];
  if (operand == 1) return undefined_at_zero(g / divisor, direction->operands[3]);
  return operand == 2 ? -(g * (direction / divisor)) : Tensor();
}

}  // namespace

Role role_of(const Tensor& tensor) {
  return tensor->op == Op::custom ? static_cast<Role>(tensor->attributes.start) : Role::none;
}

// x - x is 0 if x is finite, and otherwise NaN, which `where` takes for true.
Tensor finite_unless(const Tensor& x, const Tensor& matters) {
  const Tensor wide = broadcast_to(matters, x.shape());
  const Tensor value = where(Tensor(Op::subtract, {x, x}), where(wide, x, 0), x);
  return with_role(Role::guard, {value, x, wide}, [](const Tensor&, const Tensor& g, int operand) {
    return operand == 1 ? g : Tensor();
  });
}

Tensor as_logits(const Tensor& x) {
  return with_role(Role::logits, {x, x}, [](const Tensor&, const Tensor& g, int) { return g; });
}

// The product is (cotangent / norm) x. Where that quotient is known at 0, it is the curvature.
Tensor pull_through_norm(const Tensor& norm, const Tensor& cotangent, const Tensor& x) {
  const Tensor divisor = broadcast_to(where(norm, norm, 1), x.shape());
  const Tensor direction = x / divisor;
  if (const Quotient quotient(cotangent, norm); quotient.is_exact)
    return where(norm, cotangent, quotient.value) * direction;
  return cotangent * with_role(Role::direction,
                               {direction, x, divisor, broadcast_to(norm, x.shape())},
                               slope_of_direction);
}

Tensor pull_through_abs(const Tensor& magnitude, const Tensor& cotangent, const Tensor& x) {
  const Tensor signs = less(0, x) - less(x, 0);
  const Quotient quotient(cotangent, magnitude);
  if (!quotient.value) return cotangent * signs;
  return where(x, cotangent, quotient.value) * (signs + where(x, 0, x));
}

}  // namespace samebits::detail

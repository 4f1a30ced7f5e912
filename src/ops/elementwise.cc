#include <cmath>
#include <utility>

#include "graph/primitives.h"
#include "ops/gaps.h"
#include "ops/integers.h"
#include "ops/ops.h"

namespace samebits::detail {

Tensors tensors_among(const std::vector<Term>& terms) {
  Tensors tensors;
  for (const Term& term : terms) {
    if (const auto* tensor = std::get_if<Tensor>(&term.value())) tensors.push_back(*tensor);
  }
  return tensors;
}

Tensor as_tensor(const Term& term, DType dtype) {
  const auto* const number = std::get_if<double>(&term.value());
  return number != nullptr ? full({}, *number, dtype) : std::get<Tensor>(term.value());
}

Tensor broadcast_apply(Op op, const std::vector<Term>& terms, const Attributes& attributes) {
  const Tensors tensors = tensors_among(terms);
  return operation(primitive(op).name, tensors, [&] {
    demand(!tensors.empty(), "no operand is a tensor");
    Shape shape;
    for (const Tensor& tensor : tensors) {
      const auto common = common_shape(shape, tensor.shape());
      if (!common) reject({}, {}, "the shapes do not broadcast");
      shape = *common;
    }
    Tensors operands;
    for (const Term& term : terms) {
      const auto* const number = std::get_if<double>(&term.value());
      const DType dtype = tensors[0].dtype();
      operands.push_back(number != nullptr && can_hold(dtype, *number)
                             ? full(shape, *number, dtype)
                             : broadcast_to(as_exact_tensor(term, dtype), shape));
    }
    return Tensor(op, std::move(operands), attributes);
  });
}

Tensor if_nan(const Tensor& x, const Term& yes, const Term& no) {
  return where(equal(x, x), no, yes);
}

Tensor with_derivative(const Tensor& value, Tensors operands, DerivativeRule rule) {
  operands.insert(operands.begin(), value);
  return {Op::custom, std::move(operands), {.rule = rule}};
}

Tensor varying_as(const Tensor& value, const Tensor& x) {
  return with_derivative(value, {x},
                         [](const Tensor&, const Tensor& cotangent, int) { return cotangent; });
}

}  // namespace samebits::detail

namespace samebits {

using namespace detail;

namespace {

Term negated(const Term& term) {
  return std::visit([](const auto& x) -> Term { return -x; }, term.value());
}

template <class Body>
Tensor of_terms(std::string_view name, const std::vector<Term>& terms, const Body& body) {
  return operation(name, tensors_among(terms), body);
}

// A fraction is exact beside integers as doubles, and so is an infinity, which stands for any
// number that is out of their range.
Term beside_doubles(const Term& term) {
  const auto* const number = std::get_if<double>(&term.value());
  if (number == nullptr) return astype(std::get<Tensor>(term.value()), DType::f64);
  return *number == std::trunc(*number) ? std::copysign(kInfinity, *number) : *number;
}

Tensor compare(Op op, const Term& a, const Term& b) {
  if (!are_integers({a, b})) return broadcast_apply(op, {a, b});
  const Tensors tensors = tensors_among({a, b});
  return operation(primitive(op).name, tensors, [&] {
    for (const Term& term : {a, b}) {
      const auto* const number = std::get_if<double>(&term.value());
      if (number != nullptr && !can_hold(tensors[0].dtype(), *number))
        return broadcast_apply(op, {beside_doubles(a), beside_doubles(b)});
    }
    Tensor holds = converted(broadcast_apply(op, {a, b}), DType::f64);
    for (const Tensor& tensor : tensors) {
      if (const Tensor gaps = gaps_of(tensor, DType::f64)) holds = where(gaps, 0, holds);
    }
    return holds;
  });
}

}  // namespace

// Primitives

Tensor operator-(const Tensor& x) { return {Op::negate, {x}}; }
Tensor abs(const Tensor& x) { return {Op::abs, {x}}; }
Tensor round(const Tensor& x) { return {Op::round, {x}}; }
Tensor sqrt(const Tensor& x) { return {Op::sqrt, {x}}; }
Tensor exp(const Tensor& x) { return {Op::exp, {x}}; }
Tensor expm1(const Tensor& x) { return {Op::expm1, {x}}; }
Tensor log(const Tensor& x) { return {Op::log, {x}}; }
Tensor log1p(const Tensor& x) { return {Op::log1p, {x}}; }
Tensor log2(const Tensor& x) { return {Op::log2, {x}}; }
Tensor log10(const Tensor& x) { return {Op::log10, {x}}; }
Tensor sigmoid(const Tensor& x) { return {Op::sigmoid, {x}}; }
Tensor softplus(const Tensor& x) { return {Op::softplus, {x}}; }
Tensor sin(const Tensor& x) { return {Op::sin, {x}}; }
Tensor cos(const Tensor& x) { return {Op::cos, {x}}; }
Tensor tan(const Tensor& x) { return {Op::tan, {x}}; }
Tensor asin(const Tensor& x) { return {Op::asin, {x}}; }
Tensor acos(const Tensor& x) { return {Op::acos, {x}}; }
Tensor sinh(const Tensor& x) { return {Op::sinh, {x}}; }
Tensor cosh(const Tensor& x) { return {Op::cosh, {x}}; }
Tensor tanh(const Tensor& x) { return {Op::tanh, {x}}; }
Tensor asinh(const Tensor& x) { return {Op::asinh, {x}}; }
Tensor acosh(const Tensor& x) { return {Op::acosh, {x}}; }
Tensor atanh(const Tensor& x) { return {Op::atanh, {x}}; }
Tensor rsqrt(const Tensor& x) { return {Op::rsqrt, {x}}; }
Tensor cbrt(const Tensor& x) { return {Op::cbrt, {x}}; }
Tensor erf(const Tensor& x) { return {Op::erf, {x}}; }
Tensor erfc(const Tensor& x) { return {Op::erfc, {x}}; }
Tensor erfinv(const Tensor& x) { return {Op::erfinv, {x}}; }
Tensor lgamma(const Tensor& x) { return {Op::lgamma, {x}}; }
Tensor digamma(const Tensor& x) { return {Op::digamma, {x}}; }
Tensor stop_gradient(const Tensor& x) { return {Op::stop_gradient, {x}}; }

Tensor operator+(const Term& a, const Term& b) { return broadcast_apply(Op::add, {a, b}); }
Tensor operator-(const Term& a, const Term& b) { return broadcast_apply(Op::subtract, {a, b}); }
Tensor operator*(const Term& a, const Term& b) { return broadcast_apply(Op::multiply, {a, b}); }
Tensor atan2(const Term& y, const Term& x) { return broadcast_apply(Op::atan2, {y, x}); }
Tensor hypot(const Term& a, const Term& b) { return broadcast_apply(Op::hypot, {a, b}); }
Tensor maximum(const Term& a, const Term& b) { return broadcast_apply(Op::maximum, {a, b}); }
Tensor less(const Term& a, const Term& b) { return compare(Op::less, a, b); }
Tensor equal(const Term& a, const Term& b) { return compare(Op::equal, a, b); }

Tensor fma(const Term& a, const Term& b, const Term& c) {
  return broadcast_apply(Op::fma, {a, b, c});
}

Tensor operator/(const Term& a, const Term& b) {
  if (are_integers({a, b})) {
    reject("divide", tensors_among({a, b}),
           "it takes f64 or f32. Use floor_divide for integers, or convert them with astype");
  }
  return broadcast_apply(Op::divide, {a, b});
}

// A condition of another dtype goes by way of bool, so that none of its numbers becomes 0.
Tensor where(const Term& condition, const Term& yes, const Term& no) {
  const auto* const test = std::get_if<Tensor>(&condition.value());
  if (test == nullptr && are_integers({yes, no}))
    return broadcast_apply(Op::where,
                           {std::get<double>(condition.value()) == 0 ? 0.0 : 1.0, yes, no});
  if (test == nullptr) return broadcast_apply(Op::where, {condition, yes, no});
  return of_terms("where", {condition, yes, no}, [&] {
    const Tensors choices = tensors_among({yes, no});
    DType dtype = is_float(test->dtype()) ? test->dtype() : DType::f64;
    if (!choices.empty()) dtype = choices[0].dtype();
    const Tensor chooser =
        test->dtype() == dtype ? *test : converted(converted(*test, DType::boolean), dtype);
    return broadcast_apply(Op::where, {chooser, yes, no});
  });
}

// A square is rounded correctly, and is many times quicker. Its derivative takes the first power.
Tensor pow(const Term& base, const Term& exponent) {
  return of_terms("pow", {base, exponent}, [&] {
    const Tensor power = broadcast_apply(Op::pow, {base, exponent});
    const std::optional<double> known = uniform_value(power->operands[1]);
    if (known == 2) return square(power->operands[0]);
    return known == 1 ? power->operands[0] : power;
  });
}

Tensor polygamma(int order, const Tensor& x) {
  return operation("polygamma", {x}, [&] {
    demand(order >= 0, "the order is negative");
    return order == 0 ? digamma(x)
                      : broadcast_apply(Op::polygamma, {static_cast<double>(order), x});
  });
}

// Compositions

Tensor square(const Tensor& x) {
  return operation("square", {x}, [&] { return x * x; });
}

Tensor sign(const Tensor& x) {
  return operation("sign", {x}, [&] {
    const Tensor signs = broadcast_apply(Op::less, {0, x}) - broadcast_apply(Op::less, {x, 0});
    return is_integer(x.dtype()) ? signs : if_nan(x, kNaN, signs);
  });
}

Tensor floor(const Tensor& x) {
  return operation("floor", {x}, [&] {
    const Tensor nearest = round(x);
    return nearest - less(x, nearest);
  });
}

Tensor ceil(const Tensor& x) {
  return operation("ceil", {x}, [&] { return -floor(-x); });
}

Tensor relu(const Tensor& x) {
  return operation("relu", {x}, [&] {
    return with_derivative(where(less(x, 0), 0, x), {x},
                           [](const Tensor& result, const Tensor& cotangent, int /*operand*/) {
                             return where(result, cotangent, 0);
                           });
  });
}

Tensor atan(const Tensor& x) {
  return operation("atan", {x}, [&] {
    return with_derivative(atan2(x, 1), {x},
                           [](const Tensor& result, const Tensor& cotangent, int operand) {
                             const Tensor& own = result->operands[operand];
                             return cotangent / fma(own, own, 1);
                           });
  });
}

Tensor minimum(const Term& a, const Term& b) {
  return of_terms("minimum", {a, b}, [&] {
    if (are_integers({a, b})) return where(broadcast_apply(Op::less, {b, a}), b, a);
    return -maximum(negated(a), negated(b));
  });
}

Tensor clip(const Tensor& x, const Term& least, const Term& most) {
  return of_terms("clip", {x, least, most}, [&] { return minimum(maximum(x, least), most); });
}

Tensor less_equal(const Term& a, const Term& b) {
  return of_terms("less_equal", {a, b}, [&] { return less(a, b) + equal(a, b); });
}

Tensor greater(const Term& a, const Term& b) {
  return of_terms("greater", {a, b}, [&] { return less(b, a); });
}

Tensor greater_equal(const Term& a, const Term& b) {
  return of_terms("greater_equal", {a, b}, [&] { return less_equal(b, a); });
}

Tensor not_equal(const Term& a, const Term& b) {
  return of_terms("not_equal", {a, b}, [&] { return 1 - equal(a, b); });
}

}  // namespace samebits

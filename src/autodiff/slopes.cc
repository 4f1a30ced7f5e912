#include "autodiff/slopes.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "graph/primitives.h"
#include "ops/corners.h"
#include "ops/ops.h"

namespace samebits::detail {
namespace {

bool is_among(const Tensor& tensor, std::initializer_list<Op> ops) {
  return std::ranges::find(ops, tensor->op) != ops.end();
}

// These have their poles at 1 and -1.
bool has_ends(const Tensor& t) { return is_among(t, {Op::atanh, Op::erfinv}); }

// Or as steep as one.
bool is_logarithm(const Tensor& t) {
  return has_ends(t) || is_among(t, {Op::log, Op::log1p, Op::log2, Op::log10, Op::lgamma,
                                     Op::digamma, Op::polygamma, Op::zeta});
}

bool is_negative_power(const Tensor& t) {
  return t->op == Op::rsqrt || (t->op == Op::pow && !(uniform_value(t->operands[1]) >= 0));
}

bool is_finite_number(const Tensor& t) { return std::isfinite(uniform_value(t).value_or(kNaN)); }

// As that of a softmax, whose largest term is 1.
bool is_shifted_exp(const Tensor& t) {
  return t->op == Op::exp && t->operands[0]->op == Op::subtract &&
         role_of(t->operands[0]->operands[0]) == Role::logits;
}

bool overflows(const Tensor& t) {
  return is_among(t, {Op::exp, Op::expm1, Op::sinh, Op::cosh}) && !is_shifted_exp(t);
}

enum class Sign : std::uint8_t { unknown, not_negative, positive };

// NOLINTNEXTLINE(misc-no-recursion)
Sign sign_of(const Tensor& t, int depth = 6) {
  const Tensors& all = t->operands;
  if (uniform_value(t) > 0) return Sign::positive;
  if (t->op == Op::sum && is_shifted_exp(all[0])) return Sign::positive;
  const bool is_square = t->op == Op::multiply && all[0].node() == all[1].node();
  if (is_square || t->op == Op::abs || t->op == Op::exp) return Sign::not_negative;
  if (t->kind() == Kind::view) return sign_of(all[0], depth);
  if (depth == 0) return Sign::unknown;
  const bool keeps_sign =
      t->op == Op::sum || t->op == Op::sqrt || (t->op == Op::divide && uniform_value(all[1]) > 0);
  if (keeps_sign) return sign_of(all[0], depth - 1);
  if (t->op != Op::add) return Sign::unknown;
  const auto [least, most] = std::minmax({sign_of(all[0], depth - 1), sign_of(all[1], depth - 1)});
  return least == Sign::unknown ? least : most;
}

// The operand at whose zero it is infinite, if there is one and it may be 0.
Tensor pole_of(const Tensor& t) {
  if (!is_logarithm(t) && !is_negative_power(t) && t->op != Op::divide) return {};
  const Tensor& argument = t->op == Op::pow ? t->operands.front() : t->operands.back();
  const bool is_not_zero =
      uniform_value(argument).value_or(0) != 0 || sign_of(argument) == Sign::positive;
  return is_not_zero && !has_ends(t) ? Tensor() : argument;
}

// NOLINTNEXTLINE(misc-no-recursion)
bool is_near(const Tensor& tensor, const NodeTest& test, int depth = 3) {
  if (test(tensor)) return true;
  const bool is_free = tensor->kind() == Kind::view || tensor->kind() == Kind::annotation;
  if (is_free) return is_near(tensor->operands[0], test, depth);
  if (depth == 0 || !is_among(tensor, {Op::negate, Op::add, Op::subtract, Op::multiply, Op::divide,
                                       Op::fma, Op::abs})) {
    return false;
  }
  bool found = false;
  for (const Tensor& operand : tensor->operands) found = found || is_near(operand, test, depth - 1);
  return found;
}

bool is_unbounded(const Tensor& tensor) {
  return is_near(tensor, [](const Tensor& t) { return overflows(t) || bool(pole_of(t)); });
}

Slope slope_of_factor(const Tensor& factor) {
  if (is_finite_number(factor)) return Slope::constant;
  return is_unbounded(factor) ? Slope::pole : Slope::smooth;
}

}  // namespace

Slope slope_by(const Tensor& result, int operand) {
  const Tensors& all = result->operands;
  if (is_among(result, {Op::multiply, Op::dot, Op::fma}))
    return operand == 2 ? Slope::constant : slope_of_factor(all[1 - operand]);
  if (result->op == Op::divide) {
    if (pole_of(result)) return Slope::pole;
    if (uniform_value(all[1])) return Slope::constant;
    return operand == 1 && is_unbounded(all[0]) ? Slope::pole : Slope::smooth;
  }
  if (is_among(result, {Op::sqrt, Op::rsqrt, Op::cbrt}) && sign_of(all[0]) != Sign::positive)
    return Slope::root;
  if (result->op == Op::pow)
    return operand == 1 || uniform_value(all[1]) >= 1 ? Slope::pole : Slope::root;
  if (is_among(result, {Op::asin, Op::acos, Op::acosh, Op::atan2})) return Slope::root;
  if (is_logarithm(result) || overflows(result)) return Slope::pole;
  if (result->op == Op::custom)
    return role_of(result) == Role::direction ? Slope::root : Slope::smooth;
  const bool is_bounded = is_among(result, {Op::copy, Op::canonical, Op::negate, Op::abs, Op::add,
                                            Op::subtract, Op::maximum, Op::where});
  return result->kind() != Kind::map || is_bounded ? Slope::constant : Slope::smooth;
}

bool saturates(const Tensor& result, int operand) {
  return is_among(result, {Op::exp, Op::expm1, Op::tanh, Op::sigmoid, Op::softplus, Op::atan2,
                           Op::erf, Op::erfc}) ||
         (result->op == Op::divide && operand == 1) || is_negative_power(result);
}

bool is_near_pole(const Tensor& tensor, const NodeTest& test) {
  return is_near(tensor, [&](const Tensor& t) {
    const Tensor argument = pole_of(t);
    return argument && test(argument);
  });
}

std::vector<std::string_view> steep_operations(const Tensors& outputs) {
  std::set<std::string_view> roots;
  std::set<std::string_view> poles;
  for (const Tensor& tensor : post_order(outputs)) {
    if (role_of(tensor) == Role::direction) roots.insert("a norm");
    if (tensor->kind() != Kind::map || is_among(tensor, {Op::multiply, Op::fma})) continue;
    const Slope slope = slope_by(tensor, 0);
    if (slope >= Slope::pole)
      (slope == Slope::root ? roots : poles).insert(primitive(tensor->op).name);
  }
  const auto& names = roots.empty() ? poles : roots;
  return {names.begin(), names.end()};
}

}  // namespace samebits::detail

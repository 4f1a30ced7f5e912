#include "autodiff/guards.h"

#include <algorithm>
#include <cmath>

#include "autodiff/rules.h"
#include "graph/primitives.h"
#include "ops/corners.h"
#include "ops/ops.h"

namespace samebits::detail {
namespace {

// Operations from a root, or from a function that saturates, back to the product that it takes.
constexpr int kReach = 8;

bool is_sum(const Tensor& t) { return t->op == Op::add || t->op == Op::subtract; }

bool is_product(const Tensor& t, int operand) {
  return t->op == Op::multiply || t->op == Op::dot || (t->op == Op::fma && operand < 2);
}

bool is_square(const Tensor& t) {
  return is_product(t, 0) && t->operands[0].node() == t->operands[1].node();
}

bool is_ordinary_number(const Tensor& t) { return std::isnormal(uniform_value(t).value_or(0)); }

Tensor without_broadcast(const Tensor& t) { return t->op == Op::broadcast ? t->operands[0] : t; }

// A norm's slope is finite, but its next derivative needs the guard.
bool has_direction(const Tensor& term) {
  return term->op == Op::multiply && role_of(term->operands[1]) == Role::direction;
}

// A new product is guarded by its factors, so that it can still join a sum by an FMA.
Guards::Term guarded(const Guards::Term& term, const Tensor& mask, const Tensor& finite = {}) {
  if (!term.is_new || term.value->op != Op::multiply) return {finite_unless(term.value, mask)};
  Tensors factors = term.value->operands;
  for (Tensor& factor : factors) {
    const bool is_finite = is_ordinary_number(factor) || factor.node() == finite.node() ||
                           without_broadcast(factor).node() == finite.node();
    if (!is_finite) factor = finite_unless(factor, mask);
  }
  return {{Op::multiply, factors}, true};
}

// Windows and flips, which fill with numbers, read every element unless their result is smaller.
bool may_skip(const Tensor& taken) {
  return taken.size() < taken->operands[0].size() || std::isnan(taken->attributes.values[0]);
}

// Indices that the other axes share are scattered once.
Tensor mask_of_taken(const Tensor& taken) {
  const int axis = taken->attributes.axis;
  const Shape& whole = taken->operands[0].shape();
  const Tensor shared = without_broadcast(taken->operands[1]);
  return broadcast_to(scatter(ones(shared.shape(), taken.dtype()), shared, axis, whole[axis]),
                      whole);
}

void follow_infinities(Usage& usage, const Tensor& node, int operand, Slope slope) {
  if (role_of(node) == Role::logits) usage.is_logits = true;
  if (node->kind() != Kind::map && slope == Slope::constant) return;
  const Tensor& x = node->operands[operand];
  const bool has_pole_at_zero = slope == Slope::pole && !is_product(node, operand) &&
                                node->op != Op::exp && (node->op != Op::divide || operand == 1);
  const bool is_hidden_pole =
      has_pole_at_zero && (usage.saturation_reach > 0) && (is_product(x, 0) || x->op == Op::divide);
  usage.root_reach = std::max(usage.root_reach - 1, is_hidden_pole ? 2 : 0);
  if (slope == Slope::root) usage.root_reach = kReach;
  // A residual is 0 because it cancels, so the products in it need no guards.
  if (is_square(node) && is_sum(x)) usage.root_reach = 0;
  usage.saturation_reach =
      saturates(node, operand) ? kReach : std::max(usage.saturation_reach - 1, 0);
  usage.is_logits = usage.is_logits && slope == Slope::constant && !is_sum(node);
}

}  // namespace

void Guards::seed(const Tensor& output, const Tensor& weights) {
  Usage usage;
  if (weights && !is_ordinary_number(weights)) usage.narrow(Slope::pole, abs(weights));
  usages_[output.node()].add(usage);
}

void Guards::enter(const Tensor& node) {
  auto entry = usages_.extract(node.node());
  usage_ = entry ? entry.mapped().total(node) : Usage{};
}

void Guards::pass_through_slice(const Tensor& slice) {
  usages_[slice->operands[0].node()].add_part(usage_, slice);
}

void Guards::pass_through_join(const Tensor& part, int axis, Index start) {
  Usage usage = usage_;
  if (usage.mask) usage.mask = slice(usage.mask, axis, start, start + part.shape()[axis]);
  usages_[part.node()].add(usage);
}

std::pair<Guards::Term, Tensor> Guards::pass_back(const Tensor& node, const Tensor& g,
                                                  int operand) {
  if (role_of(node) == Role::guard && operand == 1) return deliver({g}, node, usage_);
  const Tensor& x = node->operands[operand];
  if (node->kind() > Kind::reduce)
    return deliver({derivative_rule(node, before_product(node, g, operand), operand), true}, x, {});
  Term term{derivative_rule(node, g, operand)};
  if (!term.value) return {};
  term.is_new = term.value.node() != g.node();
  const Term plain = term;
  const bool has_slope = term.is_new && term.value->op != Op::where;
  const Slope slope = has_slope ? slope_by(node, operand) : Slope::constant;
  Usage usage = usage_;
  if (usage.mask && slope != Slope::constant) {
    const bool is_due = slope >= usage.guarded || has_direction(term.value);
    if (is_due) term = guarded(term, usage.mask, usage.is_spoilt ? Tensor() : g);
    usage.is_spoilt = !is_due;
  }
  if (const Tensor matters = unless_absorbed(node, operand)) term = guarded(term, matters);
  follow_mask(usage, node, operand, plain);
  follow_infinities(usage, node, operand, slope);
  return deliver(term, x, usage);
}

// A term goes straight through the guards of an earlier pass, so that it joins its sum at the place
// that it would have without them. If a mask varies, what it ignores here may matter nearby.
std::pair<Guards::Term, Tensor> Guards::deliver(Term term, Tensor node, Usage usage) {
  for (; role_of(node) == Role::guard; node = Tensor(node->operands[1])) {
    const Tensor& mask = node->operands[2];
    if (varies_(mask)) continue;
    term = guarded(term, mask);
    usage.narrow(Slope::smooth, mask);
  }
  if (!varies_(node)) return {};
  usages_[node.node()].add(usage);
  return {term, node};
}

// A row of zeros makes its part of a matrix product constant.
Tensor Guards::before_product(const Tensor& product, const Tensor& g, int operand) const {
  if (product->op != Op::matmul || graph_ != Graph::any || usage_.root_reach == 0) return g;
  const Tensor& other = product->operands[1 - operand];
  if (varies_(other)) return g;
  return finite_unless(g, sum_along(abs(other), other.rank() - 2 + operand));
}

// 0 where the other operand settles the result whatever this one is: a factor of 0, or an infinity.
// If both do so, and both vary, the limit could be anything. The empty handle if no guard is due.
Tensor Guards::unless_absorbed(const Tensor& node, int operand) const {
  const bool by_exponent = node->op == Op::pow && operand == 1;
  const bool scales = is_product(node, operand) || node->op == Op::divide || by_exponent;
  if (graph_ != Graph::any || (!scales && !is_sum(node)) || is_square(node)) return {};
  const Tensor& x = node->operands[operand];
  const Tensor& other = node->operands[1 - operand];
  if (is_ordinary_number(other)) return {};
  const auto is_data = [&](const Tensor& tensor) { return !varies_(tensor); };
  const bool is_due = (scales && (usage_.root_reach > 0 || usage_.is_logits || by_exponent)) ||
                      (usage_.saturation_reach > 0 && is_near_pole(node, is_data));
  if (!is_due) return {};
  const auto absorbs = [&](const Tensor& t) {
    return scales ? equal(t, t + t) : equal(abs(t), kInfinity);
  };
  const Tensor matters = where(absorbs(other), varies_(other) ? absorbs(x) : zeros_like(x), 1);
  // For a derivative of this one, the mask varies if the other operand does.
  return with_derivative(matters, {other},
                         [](const Tensor&, const Tensor&, int) { return Tensor(); });
}

void Guards::follow_mask(Usage& usage, const Tensor& node, int operand, const Term& term) const {
  const Tensor& x = node->operands[operand];
  if (node->kind() == Kind::map && --usage.mask_reach < 0) usage.mask = {};
  // What is discarded may be NaN, such as a missing label. A tangent of 0 meets no such thing.
  const Slope of_discarded = graph_ == Graph::any ? Slope::smooth : Slope::pole;
  const bool has_own_choice = node->op == Op::custom && term.is_new && term.value->op == Op::where;
  const auto or_ones = [&](const Tensor& mask) { return mask ? mask : ones_like(node); };
  if (node->op == Op::where || node->op == Op::scatter_set) {
    usage.narrow(of_discarded,
                 [&](const Tensor& mask) { return derivative_rule(node, or_ones(mask), operand); });
  } else if (node->op == Op::maximum || node->op == Op::max || has_own_choice) {
    // A NaN is not less than the result, and so is not ignored.
    usage.narrow(Slope::pole,
                 [&](const Tensor& mask) { return where(less(x, node), 0, or_ones(mask)); });
  } else if (node->op == Op::gather && may_skip(node)) {
    usage.narrow(of_discarded, [&](const Tensor& mask) {
      return mask ? derivative_rule(node, mask, 0) : mask_of_taken(node);
    });
  } else if (usage.mask) {
    const bool keeps_places = node->kind() == Kind::map || node->kind() == Kind::reduce ||
                              node->kind() == Kind::annotation;
    usage.mask = keeps_places ? broadcast_to(usage.mask, x.shape())
                              : derivative_rule(node, usage.mask, operand);
  }
  if (graph_ != Graph::any || !is_product(node, operand)) return;
  const Tensor& factor = node->operands[1 - operand];
  if (varies_(factor) || is_ordinary_number(factor)) return;
  usage.narrow(Slope::root, abs(factor));
}

}  // namespace samebits::detail

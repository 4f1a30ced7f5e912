#include "ops/whole_numbers.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <unordered_map>

#include "graph/primitives.h"

namespace samebits::detail {
namespace {

bool is_one_of(const Tensor& t, std::initializer_list<Op> ops) {
  return std::ranges::find(ops, t->op) != ops.end();
}

bool multiplies(const Tensor& t) {
  return is_one_of(t, {Op::multiply, Op::fma, Op::dot, Op::matmul, Op::pow});
}

// The operands whose numbers make its own. There are none unless it is simple arithmetic on floats.
std::span<const Tensor> arithmetic_operands(const Tensor& t) {
  const std::span all(t->operands);
  if (!is_float(t.dtype())) return {};
  if (t->op == Op::where) return all.subspan(1);
  if (t->kind() == Kind::annotation || t->op == Op::convert || t->op == Op::gather)
    return all.first(1);
  const bool is_simple =
      t->kind() == Kind::view || multiplies(t) ||
      is_one_of(t, {Op::copy, Op::negate, Op::abs, Op::add, Op::subtract, Op::divide, Op::remainder,
                    Op::round, Op::maximum, Op::max, Op::sum, Op::concatenate});
  return is_simple ? all : std::span<const Tensor>();
}

WholeNumbers facts_of_source(const Tensor& t) {
  if (t->op == Op::less || t->op == Op::equal || t.dtype() == DType::boolean) return {};
  const double value = uniform_value(t).value_or(kNaN);
  if (std::isfinite(value))
    return {value == std::floor(value) ? Numbers::whole : Numbers::fractions};
  return {is_integer(t.dtype()) ? Numbers::whole : Numbers::any, Growth::counting};
}

using FactsByNode = std::unordered_map<const Node*, WholeNumbers>;

WholeNumbers facts_of_step(const Tensor& t, const FactsByNode& facts) {
  WholeNumbers own;
  int terms = 0;
  for (const Tensor& operand : arithmetic_operands(t)) {
    const WholeNumbers& given = facts.at(operand.node());
    own = {std::max(own.numbers, given.numbers), std::max(own.growth, given.growth)};
    terms += given.growth == Growth::bounded ? 0 : 1;
  }
  const bool divides =
      t->op == Op::divide || (t->op == Op::pow && !(uniform_value(t->operands[1]) >= 0));
  if (divides) own.numbers = std::max(own.numbers, Numbers::quotients);
  if (t->op == Op::round && own.numbers != Numbers::any) own.numbers = Numbers::whole;
  const bool sums =
      is_one_of(t, {Op::add, Op::subtract}) ? terms > 1 : t->op == Op::sum && terms > 0;
  if (sums) own.growth = std::max(own.growth, Growth::summing);
  if (multiplies(t) && terms > 0) own.growth = Growth::multiplying;
  if (t->op == Op::remainder) own.growth = facts.at(t->operands[1].node()).growth;
  return own;
}

}  // namespace

WholeNumbers whole_numbers_in(const Tensor& x, const Tensors& arguments) {
  FactsByNode facts;
  Tensors hidden;
  const NodeTest precedes = older_than(arguments);
  const auto hide = [&](const Tensor& step) {
    const WholeNumbers& own = facts.at(step.node());
    if (own.numbers == Numbers::whole && own.growth != Growth::bounded && !precedes(step))
      hidden.push_back(step);
  };
  const auto is_source = [](const Tensor& t) { return arithmetic_operands(t).empty(); };
  for (const Tensor& t : post_order({x}, is_source)) {
    facts[t.node()] = is_source(t) ? facts_of_source(t) : facts_of_step(t, facts);
    if (is_source(t)) continue;
    const bool is_wide = t->op == Op::convert && is_integer(t->operands[0].dtype()) &&
                         size_of(t->operands[0].dtype()) == 8;
    if (is_wide || multiplies(t)) hide(t);
    if (is_one_of(t, {Op::divide, Op::remainder})) hide(t->operands[0]);
  }
  WholeNumbers last = facts.at(x.node());
  last.hidden_steps = hidden;
  return last;
}

}  // namespace samebits::detail

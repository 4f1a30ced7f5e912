#include "passes/short_reductions.h"

#include "graph/primitives.h"
#include "ops/ops.h"

namespace samebits::detail {
namespace {

constexpr Index kMostUnrolledTerms = 8, kFewestUnrolledResults = 128;

// Quick steps are taken on the term alone, so that all the terms need never exist side by side.
// NOLINTNEXTLINE(misc-no-recursion)
Tensor term_of(const Tensor& terms, int axis, Index number, int depth) {
  if (terms.shape()[axis] == 1) return terms;
  if (terms->op == Op::broadcast) {
    Shape shape = terms.shape();
    shape[axis] = 1;
    return broadcast_to(term_of(terms->operands[0], axis, number, depth), shape);
  }
  const bool is_cheap = terms->kind() == Kind::map && is_quick(terms->op) &&
                        terms->op != Op::canonical && terms->op != Op::divide;
  if (depth == 0 || !is_cheap) return slice(terms, axis, number, number + 1);
  Tensors operands;
  for (const Tensor& operand : terms->operands)
    operands.push_back(term_of(operand, axis, number, depth - 1));
  return {terms->op, std::move(operands)};
}

}  // namespace

// The zeros that lanes start from can only turn a total of -0 into +0, as one at the end does.
Tensor unroll_short_reduction(const Match& match) {
  const Tensor& total = match.node;
  if (total->kind() != Kind::reduce || !is_float(total.dtype()) ||
      total.size() < kFewestUnrolledResults)
    return {};
  const int axis = total->attributes.axis;
  const Index count = total->operands[0].shape()[axis];
  if (count == 0 || count > kMostUnrolledTerms) return {};
  Tensors lanes;
  for (Index i = 0; i < count; ++i) {
    const auto term = [&](int operand) { return term_of(total->operands[operand], axis, i, 3); };
    lanes.push_back(total->op == Op::dot ? term(0) * term(1) : term(0));
  }
  for (Index half = kMostUnrolledTerms / 2; half > 0; half /= 2) {
    for (Index i = 0; i < std::min(half, count - half); ++i)
      lanes[i] = {merge_op(total->op), {lanes[i], lanes[i + half]}};
  }
  return total->op == Op::max ? lanes[0] : lanes[0] + 0.0;
}

}  // namespace samebits::detail

// The derivatives of scatters and running totals. No rule divides by a factor, so those of products
// hold at zeros, to any order.
#include <utility>

#include "autodiff/rules.h"
#include "graph/primitives.h"
#include "ops/integers.h"
#include "ops/ops.h"

namespace samebits::detail {
namespace {

// The indices of a scatter, without the copies along its other axes.
Tensor own_indices(const Tensor& result) {
  const Tensor& all = result->operands[1];
  if (all->op != Op::broadcast) return all;
  const int axis = result->attributes.axis;
  Shape shape = all->operands[0].shape();
  shape[axis] = all.shape()[axis];
  return broadcast_to(all->operands[0], shape);
}

// The same scatter, of other operands.
Tensor scatter_again(const Tensor& result, Op op, const Tensor& x, const Tensor& terms) {
  return {op, {x, result->operands[1], terms}, result->attributes};
}

// The element at each term's place.
Tensor at_places(const Tensor& result, const Tensor& x, double fill) {
  return gather(x, result->operands[1], result->attributes.axis, fill);
}

bool may_repeat(const Tensor& result) {
  return !result->attributes.upper && result->operands[1].shape()[result->attributes.axis] > 1;
}

Tensor pull_through_set(const Tensor& result, const Tensor& g, int operand) {
  if (operand == 0)
    return scatter_again(result, Op::scatter_set, g, zeros_like(result->operands[2]));
  if (!may_repeat(result)) return at_places(result, g, 0);
  const int axis = result->attributes.axis;
  const Tensor indices = own_indices(result);
  const Tensor positions = positions_along(indices.shape(), axis);
  Shape shape = indices.shape();
  shape[axis] = result.shape()[axis];
  const Tensor last(Op::scatter_set, {zeros(shape, DType::i64), indices, positions},
                    {.axis = axis});
  return where(equal(gather(last, indices, axis, -1), positions), at_places(result, g, 0), 0);
}

Tensor pull_through_extreme(const Tensor& result, const Tensor& g, int operand) {
  const Tensor& x = result->operands[0];
  const Tensor x_counts = 1 - (result->op == Op::scatter_max ? less(x, result) : less(result, x));
  const Tensor term_counts = equal(result->operands[2], at_places(result, result, 0));
  const Tensor share = g / scatter_again(result, Op::scatter, x_counts, term_counts);
  return operand == 0 ? where(x_counts, share, 0)
                      : where(term_counts, at_places(result, share, 0), 0);
}

// For each factor, the product of those that its links lead to, one after another. A link that is
// out of range ends the chain. Each round doubles the links' reach.
Tensor product_along_links(const Tensor& factors, Tensor links, int axis) {
  const Index count = factors.shape()[axis];
  Tensor product = gather(factors, links, axis, 1);
  for (Index reach = 1; reach < count - 1; reach *= 2) {
    product = product * gather(product, links, axis, 1);
    links = gather(links, links, axis, static_cast<double>(count));
  }
  return product;
}

// For each term, the product of the others that have its place. Sorting makes them neighbours.
Tensor other_factors(const Tensor& result) {
  const int axis = result->attributes.axis;
  const Tensor given = own_indices(result);
  const Index count = given.shape()[axis];
  const Tensor places =
      where(less(given, 0), given + static_cast<double>(result.shape()[axis]), given);
  const Tensor order = argsort(places, axis);
  const Tensor earlier = slice(order, axis, 0, count - 1), later = slice(order, axis, 1, count);
  const Tensor are_linked = equal(gather(places, earlier, axis, 0), gather(places, later, axis, 0));
  const auto product = [&](const Tensor& from, const Tensor& to) {
    const auto none = static_cast<double>(count);
    const Tensor links(Op::scatter_set,
                       {full(given.shape(), none, DType::i64), from, where(are_linked, to, none)},
                       {.axis = axis});
    return product_along_links(result->operands[2], links, axis);
  };
  const Tensor before = product(later, earlier);
  return before * product(earlier, later);
}

Tensor pull_through_multiply(const Tensor& result, const Tensor& g, int operand) {
  if (operand == 0)
    return g * scatter_again(result, Op::scatter_multiply, ones_like(g), result->operands[2]);
  const Tensor term = at_places(result, g * result->operands[0], 0);
  return may_repeat(result) ? term * other_factors(result) : term;
}

// The direction in which a running total goes, or the opposite.
struct Direction {
  int axis;
  bool from_end;

  [[nodiscard]] Direction opposite() const { return {axis, !from_end}; }

  // Each element becomes the one that is `steps` before it.
  [[nodiscard]] Tensor earlier(const Tensor& x, Index steps, double fill) const {
    Shape shape = x.shape();
    const Index count = std::exchange(shape[axis], steps);
    const Tensor margin = full(shape, fill, x.dtype());
    if (from_end) return concatenate({slice(x, axis, steps, count), margin}, axis);
    return concatenate({margin, slice(x, axis, 0, count - steps)}, axis);
  }

  // y[i] = terms[i] + pass(links[i], y[i - 1]), by Hillis and Steele's doubling.
  template <class Pass>
  [[nodiscard]] Tensor recur(Tensor terms, Tensor links, const Pass& pass) const {
    const Index count = terms.shape()[axis];
    for (Index steps = 1; steps < count; steps *= 2) {
      terms = terms + pass(links, earlier(terms, steps, 0));
      links = pass(links, earlier(links, steps, 0));
    }
    return terms;
  }
};

Tensor pull_through_cumprod(const Tensor& result, const Tensor& g, Direction forth) {
  const Direction back = forth.opposite();
  const Tensor onward =
      back.recur(g, back.earlier(result->operands[0], 1, 0),
                 [](const Tensor& factor, const Tensor& y) { return y * factor; });
  return onward * forth.earlier(result, 1, 1);
}

// Along a run of equal results, each is shared by the terms so far that equal it.
Tensor pull_through_cummax(const Tensor& result, const Tensor& g, Direction forth) {
  const auto along_runs = [&](Direction direction, const Tensor& terms) {
    return direction.recur(terms, equal(result, direction.earlier(result, 1, kNaN)),
                           [](const Tensor& same, const Tensor& y) { return where(same, y, 0); });
  };
  const Tensor is_largest = equal(result->operands[0], result);
  const Tensor share = g / maximum(along_runs(forth, is_largest), 1);
  return where(is_largest, along_runs(forth.opposite(), share), 0);
}

}  // namespace

Tensor sequence_rule(const Tensor& result, const Tensor& cotangent, int operand) {
  const Direction forth{result->attributes.axis, result->attributes.upper};
  if (result.size() == 0) return {};
  switch (result->op) {
    case Op::scatter_set:
      return pull_through_set(result, cotangent, operand);
    case Op::scatter_multiply:
      return pull_through_multiply(result, cotangent, operand);
    case Op::cumsum:
      return cumsum(cotangent, forth.axis, !forth.from_end);
    case Op::cumprod:
      return pull_through_cumprod(result, cotangent, forth);
    case Op::cummax:
      return pull_through_cummax(result, cotangent, forth);
    default:
      return pull_through_extreme(result, cotangent, operand);
  }
}

}  // namespace samebits::detail

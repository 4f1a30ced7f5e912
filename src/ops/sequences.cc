// Running totals and sorting, along one axis.
#include <fmt/core.h>

#include "graph/primitives.h"
#include "ops/integers.h"
#include "ops/ops.h"

namespace samebits {

using namespace detail;

namespace {

Tensor sequence(Op op, const Tensor& x, int axis, bool upper) {
  return operation(primitive(op).name, {x}, [&] {
    return Tensor(op, {x}, {.axis = checked_axis(axis, x.rank()), .upper = upper});
  });
}

}  // namespace

Tensor cumsum(const Tensor& x, int axis, bool reverse) {
  return sequence(Op::cumsum, x, axis, reverse);
}
Tensor cumprod(const Tensor& x, int axis, bool reverse) {
  return sequence(Op::cumprod, x, axis, reverse);
}
Tensor cummax(const Tensor& x, int axis, bool reverse) {
  return sequence(Op::cummax, x, axis, reverse);
}

Tensor cummin(const Tensor& x, int axis, bool reverse) {
  return operation("cummin", {x},
                   [&] { return in_reverse_order(cummax(in_reverse_order(x), axis, reverse)); });
}

Tensor argsort(const Tensor& x, int axis, bool descending) {
  return sequence(Op::argsort, x, axis, descending);
}

Tensor sort(const Tensor& x, int axis, bool descending) {
  return operation("sort", {x}, [&] {
    return gather(x, argsort(x, axis, descending), checked_axis(axis, x.rank()), 0);
  });
}

std::pair<Tensor, Tensor> top_k(const Tensor& x, Index count) {
  return operation("top_k", {x}, [&] {
    const int axis = checked_axis(-1, x.rank());
    demand(count >= 0 && count <= x.shape()[axis],
           fmt::format("the count is {}, and must be from 0 to the last axis's extent", count));
    const Tensor positions = slice(argsort(x, axis, true), axis, 0, count);
    return std::pair(gather(x, positions, axis, 0), positions);
  });
}

}  // namespace samebits

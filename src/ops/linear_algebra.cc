#include <algorithm>

#include "graph/primitives.h"
#include "ops/factorisations.h"
#include "ops/ops.h"

namespace samebits::detail {

Tensor matrix_product(const Tensor& a, const Tensor& b, Index leaf) {
  return unless_empty({Op::matmul, {a, b}, {.leaf = leaf}}, 0);
}

Tensor padded_gram(const Tensor& x, const Tensor& weights, Index leaf) {
  return {Op::gram, {x, weights}, {.leaf = leaf}};
}

Tensor upper_cholesky(const Tensor& a, double least_pivot) {
  return {Op::cholesky, {a}, {.values = {least_pivot}}};
}

Tensor substitution(const Tensor& a, const Tensor& b, bool upper) {
  return {Op::substitute, {a, b}, {.upper = upper}};
}

}  // namespace samebits::detail

namespace samebits {

using namespace detail;

namespace {

Shape leading(const Shape& shape, int dropped) { return {shape.begin(), shape.end() - dropped}; }

Shape joined(Shape batch, const Shape& rest) {
  batch.insert(batch.end(), rest.begin(), rest.end());
  return batch;
}

Shape last_two(const Tensor& x) { return {x.shape().end() - 2, x.shape().end()}; }

Tensor without_axis(const Tensor& x, int from_end) {
  Shape shape = x.shape();
  shape.erase(shape.end() - from_end);
  return reshape(x, shape);
}

std::pair<Tensor, Tensor> in_equal_batches(const Tensor& a, const Tensor& b) {
  const auto batch = common_shape(leading(a.shape(), 2), leading(b.shape(), 2));
  if (!batch) reject({}, {}, "the batches do not broadcast");
  return {broadcast_to(a, joined(*batch, last_two(a))),
          broadcast_to(b, joined(*batch, last_two(b)))};
}

Tensor in_one_batch(const Tensor& x) {
  return reshape(x, joined({element_count(leading(x.shape(), 2))}, last_two(x)));
}

void need_square(const Tensor& a) {
  demand(a.rank() >= 2 && a.shape().end()[-2] == a.shape().back(), "the matrix is not square");
}

// Whether a batch of these, each by one shared matrix, is better as one product. The shared one's
// gradient is otherwise made for each entry, though that lets the entries stay in their tiles.
bool joins_batch(Index own_extent, const Tensor& shared) {
  const Index rows = shared.shape()[0];
  const Index columns = shared.shape()[1];
  return own_extent == 1 || own_extent < shared.size() / std::max<Index>(1, rows + columns);
}

Tensor joined_product(const Tensor& batch, const Tensor& shared) {
  const Shape rows = leading(batch.shape(), 1);
  const Tensor product =
      matrix_product(reshape(batch, {element_count(rows), batch.shape().back()}), shared);
  return reshape(product, joined(rows, {shared.shape()[1]}));
}

Tensor broadcast_product(const Tensor& a, const Tensor& b) {
  if (a.rank() > 2 && b.rank() == 2 && joins_batch(a.shape().end()[-2], b))
    return joined_product(a, b);
  if (a.rank() == 2 && b.rank() > 2 && joins_batch(b.shape().back(), a)) {
    return swap_last_axes(joined_product(swap_last_axes(b), transpose(a)));
  }
  const auto [left, right] = in_equal_batches(a, b);
  return matrix_product(left, right);
}

// Of the parts of two tensors of one shape, along `axis`, which is last but for the parts' own.
Tensor dot_of_parts(const Tensor& x, const Tensor& y, int axis, DType dtype) {
  if (!is_complex(dtype)) return without_axis(dot_along(x, y, axis), 1);
  const auto product = [&](Index left, Index right) {
    return dot_along(slice(x, -1, left, left + 1), slice(y, -1, right, right + 1), axis);
  };
  const Tensors parts = {product(0, 0) - product(1, 1), product(0, 1) + product(1, 0)};
  return from_parts(without_axis(concatenate(parts, -1), 2), dtype);
}

// Each element's product, as a sum of one term.
Tensor scalar_product(const Tensor& x, const Tensor& y) {
  if (is_float(x.dtype())) return x * y;
  const int axis = std::max(x.rank(), y.rank());
  const auto terms = [](const Tensor& t) { return expand_dims(parts_of(t), t.rank()); };
  return dot_of_parts(terms(x), terms(y), axis, x.dtype());
}

}  // namespace

Tensor batch_dot(const Tensor& x, const Tensor& y) {
  return operation("batch_dot", {x, y}, [&] {
    demand(x.dtype() == y.dtype(), kSameDType);
    demand(x.rank() == y.rank(), "the shapes differ");
    if (x.rank() == 0) return scalar_product(x, y);
    const Shape batch = leading(x.shape(), 1);
    demand(batch == leading(y.shape(), 1), "the shapes differ");
    if (x.size() == 0 || y.size() == 0) return zeros(batch, x.dtype());
    demand(x.shape() == y.shape(), "the shapes differ");
    return dot_of_parts(parts_of(x), parts_of(y), x.rank() - 1, x.dtype());
  });
}

Tensor dot(const Tensor& x, const Tensor& y) {
  return operation("dot", {x, y}, [&] {
    demand(x.rank() < 2 && y.rank() < 2,
           "it takes scalars and vectors. Use matmul for a product of matrices, or batch_dot for "
           "one number from each row");
    demand(x.dtype() == y.dtype(), kSameDType);
    return x.rank() == y.rank() ? batch_dot(x, y) : scalar_product(x, y);
  });
}

Tensor matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options) {
  return operation("matmul", options.c ? Tensors{a, b, options.c} : Tensors{a, b}, [&] {
    demand(a.rank() > 0 && b.rank() > 0, "it takes no scalars");
    const Tensor left = options.transpose_a ? swap_last_axes(a) : a;
    const Tensor right = options.transpose_b ? swap_last_axes(b) : b;
    Tensor product = broadcast_product(a.rank() == 1 ? expand_dims(a, 0) : left,
                                       b.rank() == 1 ? expand_dims(b, 1) : right);
    if (a.rank() == 1) product = without_axis(product, 2);
    if (b.rank() == 1) product = without_axis(product, 1);
    if (options.alpha != 1) product = options.alpha * product;
    if (!options.c || options.beta == 0) return product;
    return fma(options.beta, broadcast_to(options.c, product.shape()), product);
  });
}

Tensor trace(const Tensor& a) {
  return operation("trace", {a}, [&] {
    demand(a.rank() >= 2, "it takes a matrix");
    const Shape size = last_two(a);
    std::vector<Index> diagonal(std::min(size[0], size[1]));
    for (Index i = 0; i < std::ssize(diagonal); ++i) diagonal[i] = i * (size[1] + 1);
    return sum(take(reshape(a, joined(leading(a.shape(), 2), {size[0] * size[1]})), diagonal, -1),
               -1);
  });
}

Tensor cholesky(const Tensor& a) {
  return operation("cholesky", {a}, [&] {
    need_square(a);
    return reshape(swap_last_axes(upper_cholesky(swap_last_axes(in_one_batch(a)), -kInfinity)),
                   a.shape());
  });
}

Tensor detail::broadcast_solve(Op op, const Tensor& a, const Tensor& b,
                               const Attributes& attributes) {
  need_square(a);
  demand(b.rank() > 0, "the right side is a vector or a matrix");
  const auto [matrices, sides] = in_equal_batches(a, b.rank() == 1 ? expand_dims(b, 1) : b);
  const Tensor all = in_one_batch(sides);
  // One matrix is factored once, for all the right sides.
  const auto solve_together = [&](const Tensor& side) {
    return reshape({op, {in_one_batch(a), expand_dims(side, 0)}, attributes}, side.shape());
  };
  const bool shared = element_count(leading(a.shape(), 2)) == 1;
  const Tensor x = reshape(shared ? with_batch_in_axis(all, 1, solve_together)
                                  : Tensor(op, {in_one_batch(matrices), all}, attributes),
                           sides.shape());
  return b.rank() == 1 ? without_axis(x, 1) : x;
}

Tensor solve(const Tensor& a, const Tensor& b) {
  return operation("solve", {a, b}, [&] { return broadcast_solve(Op::solve, a, b, {}); });
}

Tensor inv(const Tensor& a) {
  return operation("inv", {a}, [&] {
    need_square(a);
    return solve(a, eye(a.shape().back(), a.dtype()));
  });
}

}  // namespace samebits

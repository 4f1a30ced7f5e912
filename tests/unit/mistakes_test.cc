// A mistake throws where the operation is written, with its name and its operands as they were
// given.
#include "samebits/samebits.h"
#include "tests/support/support.h"

namespace samebits::detail {
namespace {

TEST(Mistakes, NameTheOperationAndItsOperands) {
  const Tensor a = variable({2, 3});
  const Tensor v = variable({4});
  const Tensor single = variable({3}, DType::f32);
  const Tensor whole = variable({3}, DType::i32);
  const Tensor image = variable({1, 5, 5, 2});
  const std::vector<std::pair<std::function<void()>, std::string_view>> cases = {
      {[&] { a + v; }, "add of f64 (2, 3) and f64 (4,): the shapes do not broadcast"},
      {[&] { a* single; }, "multiply of f64 (2, 3) and f32 (3,): the dtypes differ"},
      {[&] { a - Tensor(); }, "subtract of f64 (2, 3) and an empty handle: "},
      {[&] { minimum(a, v); }, "minimum of f64 (2, 3) and f64 (4,): the shapes do not"},
      {[&] { greater_equal(a, v); }, "greater_equal of f64 (2, 3) and f64 (4,): "},
      {[&] { ceil(whole); }, "ceil of i32 (3,): it takes f64 or f32"},
      {[&] { exp(variable({2}, DType::complex64)); },
       "exp of complex64 (2,): only dot and batch_dot"},
      {[&] { matmul(a, a); }, "matmul of f64 (2, 3) and f64 (2, 3): the inner extents differ"},
      {[&] { matmul(a, v); }, "matmul of f64 (2, 3) and f64 (4,): the inner extents differ"},
      {[&] { matmul(image, variable({3, 2, 1})); },
       "matmul of f64 (1, 5, 5, 2) and f64 (3, 2, 1): the batches"},
      {[&] { batch_dot(a, v); }, "batch_dot of f64 (2, 3) and f64 (4,): the shapes differ"},
      {[&] { inv(a); }, "inv of f64 (2, 3): the matrix is not square"},
      {[&] { solve(eye(3), v); }, "solve of f64 (3, 3) and f64 (4,): the right side needs"},
      {[&] { mean(a, 2); }, "mean of f64 (2, 3): there is no axis 2"},
      {[&] { sum(a, {1, -1}); }, "sum of f64 (2, 3): an axis is named twice"},
      {[&] { min(zeros({0, 2}), 0); }, "min of f64 (0, 2): there are no elements"},
      {[&] { reshape(a, {4, -1}); }, "reshape of f64 (2, 3): it cannot take the shape (4, -1)"},
      {[&] { reshape(a, {5}); }, "reshape of f64 (2, 3): it cannot take the shape (5,)"},
      {[&] { broadcast_to(a, {3}); }, "broadcast_to of f64 (2, 3): it cannot take the shape (3,)"},
      {[&] { stack({a, v}); }, "stack of f64 (2, 3) and f64 (4,): "},
      {[&] { split(a, 2, 1); }, "split of f64 (2, 3): the axis does not have 2 equal parts"},
      {[&] { get(a, {0, 3}); }, "get of f64 (2, 3): the index 3 is outside an axis of 3"},
      {[&] { set(a, {0}, v); }, "set of f64 (2, 3) and f64 (4,): it cannot take the shape (3,)"},
      {[&] { take(a, {0, -3}); }, "take of f64 (2, 3) and i64 (2,): the index -3 is outside"},
      {[&] { take(a, v); }, "take of f64 (2, 3) and f64 (4,): indices are i64 or i32"},
      {[&] { conv(image, variable({3, 3, 1, 4})); },
       "conv of f64 (1, 5, 5, 2) and f64 (3, 3, 1, 4): the input channels"},
      {[&] { max_pool(image, {6}); }, "max_pool of f64 (1, 5, 5, 2): the window is larger"},
      {[&] { avg_pool(image, {2}, {.strides = {0}}); },
       "avg_pool of f64 (1, 5, 5, 2): the stride must be"},
      {[&] { zeros({2, -1}); }, "zeros: in the shape (2, -1), an extent is negative"},
      {[&] { tile(a, {1LL << 40, 1LL << 40}); }, "tile of f64 (2, 3): that takes more than 2^48"},
      {[&] { Tensor(Numbers(5), {2, 3}); }, "Tensor: 5 values do not fill the shape (2, 3)"},
      {[&] { (void)ones({2}).values<float>(); }, "values of f64 (2,): they cannot be read as f32"},
      {[&] { (void)a.values(); }, "a variable, or a tensor that is being traced, has no values"},
      {[&] { grad(exp)(a); }, "grad of f64 (2, 3): the function must give one number"},
      {[&] { grad(exp)(whole); }, "grad of i32 (3,): an integer has no derivative"},
      {[&] { grad(exp, 1)(a); }, "argnums names argument 1, but the call has 1"},
      {[&] { jvp(exp, a, v); }, "jvp of f64 (2, 3) and f64 (4,): a tangent has the shape"},
      {[&] { vjp(exp, a).second(v); }, "vjp of f64 (2, 3) and f64 (4,): a cotangent has the shape"},
      {[&] { compile({a, a}, {a}); }, "compile of f64 (2, 3): that variable is named twice"},
      {[&] { minimize(compile(value_and_grad(exp)), Numbers(1)); },
       "minimize: the function gives 2 tensors"},
      {[&] { compile(exp)(a, a); }, "a function of 1 tensor was called with 2"},
      {[&] { fold([](const Tensor&, const Tensor& row) { return row; }, v, a); },
       "fold of f64 (4,) and f64 (3,): the function changes the state to f64 (3,)"},
  };
  for (const auto& [action, start] : cases)
    EXPECT_EQ(error_of(action).substr(0, start.size()), start);
}

}  // namespace
}  // namespace samebits::detail

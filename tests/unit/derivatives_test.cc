// Every derivative rule and every objective against central differences, to second order.
#include <functional>
#include <set>

#include "autodiff/reverse.h"
#include "learn/problem.h"
#include "tests/support/support.h"

namespace samebits::detail {
namespace {

using Formula = std::function<Tensor(const Tensor&)>;

// The gradient of a fixed weighted sum of the formula's elements.
Formula gradient_of(const Formula& formula) {
  return [=](const Tensor& x) {
    const Tensor y = formula(x);
    return vjp(y, Random(7).tensor(DType::f64, y.shape()), {x})[0];
  };
}

void expect_gradient(const Formula& formula, const Tensor& point) {
  constexpr double kStep = 1e-5;
  const Tensor x = placeholder(DType::f64, point.shape());
  const Tensor y = formula(x);
  Function weighted_sum({x}, {sum(y * Random(7).tensor(DType::f64, y.shape()))});
  const auto moved = [&](std::size_t i, double step) {
    Numbers values = values_of(point);
    values[i] += step;
    const Tensor result = allocate(DType::f64, {});
    weighted_sum({memory_of(from_values(values, DType::f64, point.shape())), memory_of(result)});
    return values_of(result)[0];
  };
  const Numbers gradient = values_of(gradient_of(formula)(point));
  for (std::size_t i = 0; i < gradient.size(); ++i) {
    const double estimate = (moved(i, kStep) - moved(i, -kStep)) / (2 * kStep);
    EXPECT_NEAR(gradient[i], estimate, 1e-7 * (1 + std::abs(estimate))) << "element " << i;
  }
}

void expect_two_derivatives(const Formula& formula, const Tensor& point) {
  expect_gradient(formula, point);
  expect_gradient(gradient_of(formula), point);
}

// The kinks of maximum and abs cancel at 0, but their derivatives do not: it needs its own rule.
Tensor composed_softplus(const Tensor& x) {
  return with_derivative(maximum(x, 0.0) + log1p(exp(-abs(x))), {x},
                         [](const Tensor& result, const Tensor& cotangent, int operand) {
                           return cotangent * sigmoid(result->operands[operand]);
                         });
}

TEST(Derivatives, OfEveryPrimitive) {
  using X = const Tensor&;
  const auto top = [](X x) { return slice(x, 0, 0, 1); };
  const auto left = [](X x) { return slice(x, 1, 0, 1); };
  const std::vector<Formula> formulas = {
      [](X x) { return square(Tensor(Op::canonical, {Tensor(Op::copy, {-x})})); },
      [](X x) { return abs(x - 1.0) * sqrt(x); },
      [](X x) { return exp(x) + log(x) - log1p(x); },
      [](X x) { return sigmoid(x) + softplus(1.0 - x); },
      [](X x) { return tanh(x - 1.0) * relu(x - 0.9); },
      [&](X x) { return top(x) / x; },
      [&](X x) { return maximum(square(x), left(x)) * minimum(x, 1.0); },
      [&](X x) { return fma(x, top(x), left(x)); },
      [](X x) { return where(less(x, 1.0), square(x), exp(x)) + equal(x, 9.0); },
      [](X x) { return square(reshape(transpose(reshape(x, {2, 3, 2}), {2, 0, 1}), {12})); },
      [&](X x) { return square(concatenate({x, top(x), slice(x, 0, 1, 3)}, 0)); },
      [](X x) { return sum(x, 0) * max(x, 1) * min(x, 0); },
      [&](X x) { return dot(x, exp(top(x)), 1); },
      [](X x) { return matmul(x, transpose(square(x))); },
      [](X x) { return softmax(x, 1); },
      composed_softplus,
  };
  const Tensor point = from_values(Random(1).numbers(12, 0.3, 2), DType::f64, {3, 4});
  std::set<Op> covered = {Op::cholesky, Op::solve};  // These two have no rule.
  for (const Formula& formula : formulas) {
    SCOPED_TRACE(testing::Message() << "formula " << &formula - formulas.data());
    expect_two_derivatives(formula, point);
    for (const Tensor& node : post_order({formula(point)})) covered.insert(node->op);
  }
  EXPECT_EQ(covered.size(), kPrimitives.size());
}

TEST(Derivatives, OfEveryTrainingLoss) {
  Random random(2);
  for (const ObjectiveRule& rule : objective_rules()) {
    SCOPED_TRACE(rule.name);
    const Index outputs = rule.link == Link::softmax ? 3 : 1;
    const std::vector<Index> hidden(random.below(3), 2);
    Numbers labels = random.numbers(40, 0, static_cast<double>(outputs));
    for (double& label : labels) label = outputs > 1 ? std::floor(label) : label;
    const Problem problem{rule,
                          make_network(2, hidden, Activation::tanh, outputs),
                          random.tensor(DType::f64, {40, 2}, 0),
                          from_values(labels, DType::f64, {40, 1}, 0),
                          from_values(random.numbers(40, 0, 2), DType::f64, {40, 1}, 0),
                          0.7,
                          41,
                          outputs == 1 ? random.tensor(DType::f64, {40, 1}, 0) * 0.1 : Tensor()};
    // A linear fit starts at 0, where softplus has its seam and all of softmax's margins tie.
    for (const double size : {0.0, 0.2}) {
      const Tensor point = vector_of(random.numbers(problem.parameter_count(), -size, size));
      const Formula loss = [&](const Tensor& x) { return loss_and_gradient(problem, x).loss; };
      expect_two_derivatives(loss, point);
      const Numbers expected = values_of(grad(loss(point), {point})[0]);
      const Numbers actual = values_of(loss_and_gradient(problem, point).gradient);
      for (std::size_t i = 0; i < actual.size(); ++i) EXPECT_NEAR(actual[i], expected[i], 1e-15);
    }
  }
}

TEST(Derivatives, OfSoftplusAtZeroAreExact) {
  const Tensor x = vector_of({0});
  for (const Tensor& y : {softplus(x), composed_softplus(x)}) {
    const Tensor first = grad(y, {x})[0];
    EXPECT_EQ(values_of(first)[0], 0.5);
    EXPECT_EQ(values_of(grad(first, {x})[0])[0], 0.25);
  }
}

TEST(Derivatives, StopAtStopGradientAndAreZeroForStrangers) {
  const Tensor x = vector_of({3});
  const Tensors slopes = grad(x * stop_gradient(x), {x, vector_of({1, 2})});
  EXPECT_EQ(values_of(slopes[0]), Numbers{3});
  EXPECT_EQ(values_of(slopes[1]), Numbers(2));
}

}  // namespace
}  // namespace samebits::detail

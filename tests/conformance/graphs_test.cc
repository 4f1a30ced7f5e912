// Whole graphs: no pass, back end or thread count changes a bit.
#include "autodiff/derivatives.h"
#include "graph/equal_nodes.h"
#include "graph/primitives.h"
#include "passes/passes.h"
#include "tests/conformance/conformance.h"

namespace samebits::detail {
namespace {

// Grows a graph of matrices over two sets of rows, whose counts also occur as widths.
class RandomGraph {
 public:
  explicit RandomGraph(std::uint64_t seed) : random_(seed), dtype_(kDTypes[seed % 2]) {
    const Index rows = std::array<Index, 4>{6, 33, 300, 1100}[random_.below(4)];
    for (const Shape& shape : std::vector<Shape>{{rows, 6}, {rows, 1}, {rows, 33}, {33, 6}}) {
      nodes_.push_back(random_.tensor(dtype_, shape, 0));
    }
    nodes_.push_back(random_.tensor(dtype_, {rows, 6}));
    nodes_.push_back(random_.tensor(dtype_, {6, 6}));
    const Tensors inputs = nodes_;
    nodes_.push_back(constant(random_.numbers(rows), {rows, 1}, dtype_));
    while (nodes_.size() < 30) {
      const Tensor next = grow();
      if (next && next.size() > 0 && next.size() <= 40'000) nodes_.push_back(next);
    }
    outputs_ = gradients(nodes_.back(), inputs);
    outputs_.push_back(push_forward({nodes_.back()}, {inputs[0]}, {inputs[4]})[0]);
    for (int i = 0; i < 4; ++i) outputs_.push_back(pick());
    outputs_.push_back(nodes_.back());
  }

  [[nodiscard]] const Tensors& outputs() const { return outputs_; }

 private:
  // Recent nodes are likelier, which makes the graph deep.
  Tensor pick() {
    const Index count = std::ssize(nodes_);
    return nodes_[count - 1 - random_.below(random_.below(2) == 0 ? 3 : count)];
  }

  // Those that the rules look for.
  double pick_number() { return std::array{0.0, -0.0, 1.0, 1.0, -1.5}[random_.below(5)]; }

  Tensor grow() {
    const Tensor a = pick();
    const Tensor b = pick();
    const auto axis = static_cast<int>(random_.below(2));
    const bool broadcasts = common_shape(a.shape(), b.shape()).has_value();
    const Index extent = a.shape()[axis];
    switch (random_.below(28)) {
      case 0:
        return sigmoid(a) * 1.0;
      case 1:
        return softplus(-a);
      case 2:
        return broadcasts ? a - b : Tensor();
      case 3:
        return broadcasts ? fma(a, b, a) : Tensor();
      case 4:
        return broadcasts ? where(less(a, b), a * b, maximum(a, 0.25)) : Tensor();
      case 5:
        return broadcasts ? dot_along(a, b, axis) : Tensor();
      case 6:
        return sum_along(a, axis);
      case 7:
        return a - max_along(a, axis);
      case 8:
        return transpose(a);
      case 9:
        return slice(a, axis, random_.below(2), extent);
      case 10:
        return a.shape()[1 - axis] == b.shape()[1 - axis] ? concatenate({a, b}, axis) : Tensor();
      case 11:
        return a.shape()[1] == b.shape()[0] ? matmul(a, b) : Tensor();
      case 12:
        return a.shape()[0] == b.shape()[0] ? matmul(transpose(a), b) : Tensor();
      case 13:
        return reshape(a, {a.shape()[1], a.shape()[0]});
      case 14:
        return reshape(expand_dims(a, 2) * random_.tensor(dtype_, {2}),
                       {a.shape()[0], 2 * a.shape()[1]});
      case 15: {
        const Primitive& row = kPrimitives[random_.below(kFloatOpCount)];
        const std::vector<Term> terms = {a, broadcasts ? b : a, pick_number()};
        return tanh(broadcast_apply(row.op, {terms.begin(), terms.begin() + row.arity}));
      }
      case 16:
        return (a * pick_number()) + pick_number();
      case 17:
        return fma(pick_number(), a - pick_number(), pick_number() / a);
      case 18:
        return reshape(full({a.size()}, pick_number(), dtype_), a.shape()) * copy(a) / 1;
      case 19:
        return take(a, {extent - 1, 0, random_.below(extent), 0}, axis);
      case 20:
        return flip(a, axis) + a;
      case 21:
        return random_.below(2) == 0 ? repeat(a, 3, axis) : tile(a, {1, 2});
      case 22:
        return astype(astype(a, DType::f32), dtype_);
      case 23:
        return set(a, {Slice{.step = 1 + random_.below(2)}, 0}, sum(b));
      case 24:
        return logsumexp(a, {}, true) + mean(a, axis, true);
      case 25:
        return take(a, argmax(b, 1), axis);
      case 26:
        return map([&](const Tensor& row) { return row * dot(row, row); }, a);
      default:
        return softmax(a, axis);
    }
  }

  Random random_;
  DType dtype_;
  Tensors nodes_, outputs_;
};

TEST(Conformance, RandomGraphsAndTheirGradients) {
  for (std::uint64_t seed = 0; seed < 80 && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    expect_conformance(RandomGraph(seed).outputs());
  }
}

TEST(Conformance, RewritingReachesAFixedPoint) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const PassOptions options = user_passes(seed % 4 < 2 ? Rewrites::exact : Rewrites::algebraic);
    const Tensors once = rewrite(RandomGraph(seed).outputs(), options);
    RuleCounts counts;
    EXPECT_TRUE(same_nodes(rewrite(once, options, &counts), once)) << "seed " << seed;
    EXPECT_EQ(counts, RuleCounts());
  }
}

TEST(Conformance, AlgebraicRewritesGiveOneResultEverywhere) {
  for (std::uint64_t seed = 100; seed < 115; ++seed) {
    std::vector<Numbers> expected;
    for (const Backend* backend : backends_under_test()) {
      const UsingContext scope({backend, expected.empty() ? 1 : 3});
      const Tensors results =
          evaluate(RandomGraph(seed).outputs(), user_passes(Rewrites::algebraic));
      for (std::size_t i = 0; i < results.size(); ++i) {
        if (i == expected.size()) expected.push_back(values_of(results[i]));
        EXPECT_TRUE(same_bits(values_of(results[i]), expected[i])) << "seed " << seed;
      }
    }
  }
}

TEST(Conformance, TotalsThatFeedBackIntoTheRows) {
  Random random(9);
  for (const Index width : {3, 10}) {
    const Tensor x = random.tensor(DType::f64, {1000, width}, 0);
    const Tensor mean = sum_along(x, 0) / 1000.0;
    expect_conformance({mean, x - mean, gradients(sqrt(sum(square(x))), {x})[0]});
  }
}

// No axis is long enough for rows, so each instruction is shared by itself.
TEST(Conformance, ThreadsShareLargeInstructionsOutsideAPass) {
  Random random(10);
  for (const DType dtype : kDTypes) {
    const Tensor x = random.tensor(dtype, {21, 101, 67});
    const Tensor inner = slice(slice(x, 1, 1, 100), 2, 0, 65);
    const Tensor weights = random.tensor(dtype, {67, 19});
    expect_conformance({inner * slice(slice(x, 1, 0, 99), 2, 2, 67), tanh(reshape(x, {21, 6767})),
                        sum_along(x, 0), max_along(x, 2), astype(x * 100, DType::i32),
                        take(x, std::vector<Index>(90, 7), 1),
                        matmul(x, random.tensor(dtype, {21, 67, 5})),
                        matmul(slice(x, 0, 0, 9), random.tensor(dtype, {9, 67, 35})),
                        matmul(reshape(slice(x, 0, 0, 5), {505, 67}), weights)});
  }
}

// The operands of + are evaluated in opposite orders by g++ and clang. The walk of the graph fixes
// the order of the cotangents' sum all the same: from the last operand to the first.
TEST(Conformance, CotangentsAddInTheGraphsOwnOrder) {
  const Tensor x = vector_of({1});
  const double expected = (0.3 + 0.2) + 0.1;
  ASSERT_NE(expected, (0.1 + 0.2) + 0.3);
  EXPECT_TRUE(
      same_bits(values_of(gradients((0.1 * x) + (0.2 * x) + (0.3 * x), {x})[0]), {expected}));
}

}  // namespace
}  // namespace samebits::detail

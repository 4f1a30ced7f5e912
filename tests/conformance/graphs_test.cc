// Whole graphs: no pass, back end or thread count changes a bit.
#include "autodiff/reverse.h"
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
    while (nodes_.size() < 30) {
      const Tensor next = grow();
      if (next && next.size() > 0 && next.size() <= 40'000) nodes_.push_back(next);
    }
    outputs_ = grad(nodes_.back(), inputs);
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

  Tensor grow() {
    const Tensor a = pick();
    const Tensor b = pick();
    const auto axis = static_cast<int>(random_.below(2));
    const bool broadcasts = common_shape(a.shape(), b.shape()).has_value();
    const Index extent = a.shape()[axis];
    switch (random_.below(16)) {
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
        return broadcasts ? dot(a, b, axis) : Tensor();
      case 6:
        return sum(a, axis);
      case 7:
        return a - max(a, axis);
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

TEST(Conformance, TotalsThatFeedBackIntoTheRows) {
  Random random(9);
  for (const Index width : {3, 10}) {
    const Tensor x = random.tensor(DType::f64, {1000, width}, 0);
    const Tensor mean = sum(x, 0) / 1000.0;
    expect_conformance({mean, x - mean, grad(sqrt(sum(square(x))), {x})[0]});
  }
}

// The operands of + are evaluated in opposite orders by g++ and clang. The walk of the graph fixes
// the order of the cotangents' sum all the same: from the last operand to the first.
TEST(Conformance, CotangentsAddInTheGraphsOwnOrder) {
  const Tensor x = vector_of({1});
  const double expected = (0.3 + 0.2) + 0.1;
  ASSERT_NE(expected, (0.1 + 0.2) + 0.3);
  EXPECT_TRUE(same_bits(values_of(grad((0.1 * x) + (0.2 * x) + (0.3 * x), {x})[0]), {expected}));
}

}  // namespace
}  // namespace samebits::detail

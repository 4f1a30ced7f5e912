// batch_dot in its six dtypes, and dot on spans.
#include "samebits/samebits.h"
#include "tests/support/support.h"

namespace samebits::detail {
namespace {

template <class T>
class BatchDot : public testing::Test {
 protected:
  // Small whole numbers, whose products and sums are exact in any order.
  static std::vector<T> whole_numbers(Random& random, Index count) {
    std::vector<T> values(count);
    for (T& value : values) {
      value = T(random.below(19) - 9);
      if constexpr (!std::is_arithmetic_v<T>) value.imag(random.below(19) - 9);
    }
    return values;
  }
};

using SixTypes = testing::Types<double, float, std::int64_t, std::int32_t, std::complex<double>,
                                std::complex<float>>;
TYPED_TEST_SUITE(BatchDot, SixTypes, );

TYPED_TEST(BatchDot, IsEachRowsSumOfProductsWithNothingConjugated) {
  using T = TypeParam;
  Random random(1);
  for (const auto& [rows, length] :
       {std::pair<Index, Index>{1, 1}, {3, 257}, {700, 5}, {2, 9001}}) {
    const std::vector<T> x = this->whole_numbers(random, rows * length);
    const std::vector<T> y = this->whole_numbers(random, rows * length);
    std::vector<T> expected(rows);
    for (Index i = 0; i < rows * length; ++i) expected[i / length] += x[i] * y[i];
    const Tensor a(x, {rows, length});
    const Tensor b(y, {rows, length});
    EXPECT_EQ(batch_dot(a, b).shape(), Shape{rows});
    EXPECT_EQ(batch_dot(a, b).values<T>(), expected);
    EXPECT_EQ(compile(batch_dot)(a, b).template values<T>(), expected);
    const Tensor first = dot(Tensor(std::span(x).first(length), {length}),
                             Tensor(std::span(y).first(length), {length}));
    EXPECT_EQ(first.shape(), Shape());
    EXPECT_EQ(first.values<T>()[0], expected[0]);
  }
}

TYPED_TEST(BatchDot, TakesEmptyAxesAndScalars) {
  using T = TypeParam;
  const auto of_shape = [](const Shape& shape) {
    return Tensor(std::vector<T>(element_count(shape), 3), shape);
  };
  EXPECT_EQ(batch_dot(of_shape({2, 0}), of_shape({2, 0})).template values<T>(), std::vector<T>(2));
  EXPECT_EQ(batch_dot(of_shape({2, 5}), of_shape({2, 0})).template values<T>(), std::vector<T>(2));
  EXPECT_EQ(batch_dot(of_shape({0, 5}), of_shape({0, 5})).shape(), Shape{0});
  EXPECT_EQ(batch_dot(of_shape({}), of_shape({})).template values<T>(), std::vector<T>(1, 9));
  EXPECT_EQ(dot(of_shape({}), of_shape({2})).template values<T>(), std::vector<T>(2, 9));
  EXPECT_NE(error_of([&] { return batch_dot(of_shape({2, 0}), of_shape({3, 0})); }), "");
}

TEST(Dot, IntegersWrapAndKeepEveryBit) {
  const std::vector<std::int64_t> wide = {(1LL << 62) + 1, 1LL << 62, 3};
  EXPECT_EQ(dot(Tensor(wide, {3}), constant({3, 1, 1}, {3}, DType::i64)).values<std::int64_t>()[0],
            6);
  EXPECT_EQ(dot(Tensor(wide, {3}), constant({1, 0, 2}, {3}, DType::i64)).values<std::int64_t>()[0],
            (1LL << 62) + 7);
  const Tensor narrow = constant({0x1p30, 0x1p30}, {2}, DType::i32);
  EXPECT_EQ(dot(narrow, ones({2}, DType::i32)).values()[0], -0x1p31);
}

TEST(Dot, ComplexGradientsConjugateTheOtherOperand) {
  using Complex = std::vector<std::complex<double>>;
  const Tensor x(Complex{{1, 2}, {3, -4}}, {2});
  const Tensor y(Complex{{5, 6}, {-7, 8}}, {2});
  const std::complex<double> g(2, 3);
  const Tensors slopes = vjp(batch_dot, {x, y}).second({Tensor(Complex{g}, {})});
  EXPECT_EQ(slopes[0].values<Complex::value_type>(),
            (Complex{g * std::complex(5.0, -6.0), g * std::complex(-7.0, -8.0)}));
  EXPECT_EQ(slopes[1].values<Complex::value_type>(),
            (Complex{g * std::complex(1.0, -2.0), g * std::complex(3.0, 4.0)}));
  EXPECT_EQ(compile(grad(batch_dot))(x, y).values<Complex::value_type>(),
            (Complex{{5, -6}, {-7, -8}}));
  EXPECT_EQ(jvp(batch_dot, {x, y}, {y, {}}).second[0].values<Complex::value_type>(),
            dot(y, y).values<Complex::value_type>());
}

TEST(Dot, OfMatricesPointsToMatmulAndBatchDot) {
  const std::string message = error_of([] { return dot(ones({2, 3}), ones({3})); });
  EXPECT_TRUE(message.starts_with("dot of f64 (2, 3) and f64 (3,): ")) << message;
  EXPECT_NE(message.find("matmul"), std::string::npos);
  EXPECT_NE(message.find("batch_dot"), std::string::npos);
}

TEST(Dot, OnSpansChecksLengthsAndGivesTheOneNaN) {
  EXPECT_EQ(dot(Numbers{1, 2, 3}, Numbers{4, 5, 6}), 32);
  EXPECT_EQ(dot(Numbers{1, 2, 3}, Numbers()), 0);
  EXPECT_TRUE(same_bits({dot(Numbers{kInfinity}, Numbers{0})}, {kNaN}));
  EXPECT_EQ(error_of([] { return dot(Numbers(2), Numbers(3)); }),
            "dot of f64 (2,) and f64 (3,): the shapes differ");
}

}  // namespace
}  // namespace samebits::detail

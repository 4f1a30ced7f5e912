// Each rule fires where it should, and not where it would change a result.
#include <map>

#include "graph/primitives.h"
#include "ops/sparse.h"
#include "passes/rules.h"
#include "samebits/samebits.h"
#include "tests/support/support.h"

namespace samebits::detail {
namespace {

using In = const Tensor&;

constexpr std::array kLevels = {Rewrites::none, Rewrites::exact, Rewrites::algebraic};

Index times_fired(const std::string& rule, const TensorFunction& f, Rewrites level, In x) {
  return compile(f, {level}).report(x).rules[rule];
}

Tensor corner(In x) { return get(x, {0, 0}); }

Tensor one_sparse_row() {
  return sparse_rows(from_values(Numbers{0, 1}, DType::i64, {1, 2}),
                     from_values(Numbers{2}, DType::i32, {1}), vector_of({5}), 3, {kLeaf, kLeaf});
}

TEST(Rewrites, EveryRuleFiresAtItsLevelAndKeepsTheValue) {
  const std::vector<std::pair<std::string, TensorFunction>> examples = {
      {"drop annotation", stop_gradient},
      {"sparse entries", [](In x) { return matmul(one_sparse_row(), x); }},
      {"drop no-op", [](In x) { return -(-slice(x, 0, 0, 3)); }},
      {"drop copy", [](In x) { return exp(copy(x)); }},
      {"drop empty", [](In x) { return concatenate({x, exp(slice(x, 0, 0, 0))}); }},
      {"join views", [](In x) { return transpose(transpose(reshape(x, {3, 2, 2}), {1, 2, 0})); }},
      {"reshape of full", [](In x) { return x + reshape(full({12}, 2), {3, 4}); }},
      {"reshape of constant", [](In x) { return x + full({}, 2); }},
      {"repeat to broadcast", [](In x) { return x + repeat(slice(x, 0, 1, 2), 3, 0); }},
      {"copy before reshape", [](In x) { return reshape(transpose(x), {12}); }},
      {"transpose into matmul", [](In x) { return matmul(transpose(x), x); }},
      {"transposed product", [](In x) { return transpose(matmul(x, reshape(x, {4, 3}))); }},
      {"transposed bias",
       [](In x) { return transpose(matmul(x, reshape(x, {4, 3})) + slice(x, 1, 0, 1)); }},
      {"one-axis sum", [](In x) { return sum(reshape(x, {12, 1})); }},
      {"unroll short sum", [](In x) { return sum(tile(x, {50, 1}), 1); }},
      {"sort values", [](In x) { return sort(sin(x)); }},
      {"scalar * ones", [](In x) { return corner(x) * ones({2, 2}); }},
      {"x * 1", [](In x) { return fma(1, x, x * Tensor(Numbers(4, 1), {4})); }},
      {"x / 1", [](In x) { return x / 1; }},
      {"x / 2", [](In x) { return x / -0.25; }},
      {"x - 0", [](In x) { return x - 0; }},
      {"skip bools",
       [](In x) {
         const auto above = [&](double limit) {
           return Tensor(Op::convert, {less(limit, x)}, {.dtype = DType::boolean});
         };
         return astype(bitwise_or(bitwise_and(above(2), invert(above(5))), above(9)), DType::f64);
       }},
      {"broadcast last", [](In x) { return exp(broadcast_to(x, {2, 3, 4})); }},
      {"zeros + scalar", [](In x) { return zeros({2, 2}) + corner(x); }},
      {"x + 0", [](In x) { return x + 0; }},
      {"scalar * zeros", [](In x) { return corner(x) * zeros({2, 2}); }},
      {"x * 0", [](In x) { return x * 0; }},
      {"0 / x", [](In x) { return 0 / x; }},
      {"a * b + c", [](In x) { return (x * 3) + x; }},
      {"fold constants", [](In x) { return x + sin(arange(4)); }},
      {"common subexpression", [](In x) { return (exp(x) * x) - (x * exp(x)); }},
      {"dead node", [](In x) { return x * 1; }},
      {"fuse element-wise", [](In x) { return 0.1 / sqrt(x + 1e-32); }},
  };
  const Tensor x = reshape(arange(1, 13), {3, 4});
  std::map<std::string_view, Level> levels;
  for (const Rule& rule : rewrite_rules()) levels[rule.name] = rule.level;
  for (const auto& [name, f] : examples) {
    const Level own = levels.contains(name) ? levels.extract(name).mapped() : Level::exact;
    const Tensor expected = compile(f, {Rewrites::none})(x);
    for (const Rewrites level : kLevels) {
      EXPECT_EQ(times_fired(name, f, level, x) > 0, static_cast<Level>(level) >= own) << name;
      const Tensor actual = compile(f, {level})(x);
      EXPECT_EQ(actual.shape(), expected.shape()) << name;
      EXPECT_TRUE(same_bits(actual.values(), expected.values())) << name;
    }
  }
  EXPECT_TRUE(levels.empty()) << levels.begin()->first << " has no example";
}

TEST(Rewrites, ExactKeepsNaNAndTheSignOfZero) {
  const Tensor x = constant({kNaN, kInfinity, -0.0, 0, -2}, {5});
  const auto at = [&](Rewrites level, const TensorFunction& f) {
    return compile(f, {level})(x).values();
  };
  EXPECT_TRUE(
      same_bits(at(Rewrites::exact, [](In t) { return t * 0; }), {kNaN, kNaN, -0.0, 0, -0.0}));
  EXPECT_TRUE(
      same_bits(at(Rewrites::exact, [](In t) { return 0 / t; }), {kNaN, 0, kNaN, kNaN, -0.0}));
  EXPECT_TRUE(
      same_bits(at(Rewrites::exact, [](In t) { return t + 0; }), {kNaN, kInfinity, 0, 0, -2}));
  EXPECT_TRUE(
      same_bits(at(Rewrites::exact, [](In t) { return t - -0.0; }), {kNaN, kInfinity, 0, 0, -2}));
  EXPECT_TRUE(
      same_bits(at(Rewrites::exact, [](In t) { return t - 0; }), {kNaN, kInfinity, -0.0, 0, -2}));
  EXPECT_TRUE(
      same_bits(at(Rewrites::exact, [](In t) { return sum(reshape(get(t, {2}), {1, 1})); }), {0}));
  EXPECT_TRUE(same_bits(at(Rewrites::algebraic, [](In t) { return t * 0; }), Numbers(5)));
}

TEST(Rewrites, KeepTheBroadcastShapeAndTheDType) {
  const Tensor x = constant({1, 2, 3}, {3}, DType::f32);
  const auto f = [](In t) {
    return Tensors{t + zeros({2, 3}, t.dtype()), t * ones({2, 3}, t.dtype())};
  };
  for (const Rewrites level : kLevels) {
    for (const Tensor& result : compile(f, {level})({x})) {
      EXPECT_EQ(result.shape(), (Shape{2, 3}));
      EXPECT_EQ(result.values<float>(), (std::vector<float>{1, 2, 3, 1, 2, 3}));
    }
  }
}

TEST(Rewrites, AProductWithAnotherUserIsStillRounded) {
  const Tensor a = full({}, 1 + 0x1p-30);
  const double product = 1 + 0x1p-29;  // It has lost 2^-60.
  const auto alone = [&](In t) { return (t * t) + -product; };
  EXPECT_EQ(compile(alone)(a).values()[0], 0);
  EXPECT_EQ(compile(alone, {Rewrites::algebraic})(a).values()[0], 0x1p-60);
  const Tensors both =
      compile([&](In t) { return Tensors{alone(t), t * t}; }, {Rewrites::algebraic})({a});
  EXPECT_EQ(both[0].values()[0], 0);
  EXPECT_EQ(both[1].values()[0], product);
}

TEST(Rewrites, OnlyASwapOfTheLastTwoAxesBecomesAFlag) {
  const Tensor x = reshape(arange(8), {2, 2, 2});
  const auto with_order = [](const std::vector<int>& order) {
    return [=](In t) { return matmul(transpose(t, order), t); };
  };
  EXPECT_EQ(times_fired("transpose into matmul", with_order({0, 2, 1}), Rewrites::exact, x), 1);
  for (const std::vector<int>& order : {std::vector{1, 0, 2}, {2, 1, 0}, {1, 2, 0}, {2, 0, 1}}) {
    EXPECT_EQ(times_fired("transpose into matmul", with_order(order), Rewrites::exact, x), 0);
  }
  EXPECT_EQ(compile(with_order({1, 0, 2}))(x).values(), (Numbers{2, 3, 10, 19, 26, 31, 66, 79}));
}

TEST(Rewrites, FoldingLeavesWhatWouldBeFarLargerThanItsSource) {
  const Tensor labels = eval(floor(uniform({1}, {2000}) * 50));
  const auto f = [&](In z) { return batch_dot(z, one_hot(labels, 50)); };
  EXPECT_EQ(times_fired("fold constants", f, Rewrites::exact, variable({2000, 50})), 0);
}

}  // namespace
}  // namespace samebits::detail

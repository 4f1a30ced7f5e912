// grad, jvp and vjp as a user nests them, and their corners.
#include <algorithm>

#include "graph/primitives.h"
#include "samebits/samebits.h"
#include "tests/support/support.h"

namespace samebits::detail {
namespace {

using In = const Tensor&;

double number_of(In x) { return x.values().at(0); }

TEST(Transforms, NestToTheSixthOrderInAnyMixOfModes) {
  const Tensor x = full({}, 0.7);
  for (int modes = 0; modes < 64; modes += 9) {
    TensorFunction f = [](In t) { return exp(t) * sin(t); };
    for (int order = 1; order <= 6; ++order) {
      const TensorFunction forward = [f](In t) { return jvp(f, t, ones_like(t)).second; };
      f = (modes >> (order - 1)) % 2 == 0 ? grad(f) : forward;
      // Each derivative multiplies exp((1 + i) t) by 1 + i.
      const std::complex<double> rate(1, 1);
      EXPECT_NEAR(number_of(f(x)), (std::pow(rate, order) * std::exp(rate * 0.7)).imag(), 1e-13);
    }
  }
}

TEST(Transforms, DoNotConfuseAnArgumentWithWhatIsCaptured) {
  const Tensor x = full({}, 3);
  const auto inner = [](In outer) { return outer * grad([&](In y) { return outer + y; })(outer); };
  EXPECT_EQ(number_of(grad(inner)(x)), 1);
  EXPECT_EQ(number_of(grad([&](In y) { return x * y; })(x)), 3);
  const Tensors both = grad([](In a, In b) { return a * a * b; }, {0, 1})({x, x});
  EXPECT_EQ(number_of(both[0]), 18);
  EXPECT_EQ(number_of(both[1]), 9);
}

TEST(Transforms, SeeThroughCompiledFunctionsAndEval) {
  const Compiled cube = compile([](In t) { return t * t * t; });
  const auto [value, slope] = value_and_grad([&](In t) { return eval(cube(t)); })(full({}, 2));
  EXPECT_EQ(number_of(value), 8);
  EXPECT_EQ(number_of(slope), 12);
  EXPECT_EQ(number_of(compile(value_and_grad(cube))(full({}, 2)).second), 12);
}

TEST(Transforms, PassIntegersThroughAndDifferentiateTheChosenArgument) {
  const auto picked = [](In indices, In table) { return sum(take(table, indices)); };
  const Tensor slope = compile(grad(picked, 1))(constant({2, 0, 2}, {3}, DType::i64), zeros({4}));
  EXPECT_EQ(slope.values(), (Numbers{1, 0, 2, 0}));
}

TEST(Transforms, AnIntegerThatTakeMissesIsTheLeastAndBecomesNaN) {
  const auto pick = [](In table, In indices) {
    const Tensor taken = take(table, indices);
    return Tensors{taken, astype(taken, DType::f64)};
  };
  const Tensors both =
      compile(pick)({constant({10, 20}, {2}, DType::i32), constant({1, 2}, {2}, DType::i64)});
  EXPECT_EQ(both[0].values(), (Numbers{20, -0x1p31}));
  EXPECT_TRUE(same_bits(both[1].values(), {20, kNaN}));
}

TEST(Transforms, LogsumexpAtTiedMaximaHasItsTrueDerivatives) {
  const auto f = [](In t) { return logsumexp(t); };
  const Tensor x = full({4}, 1e4);
  const auto [first, second] = jvp(grad(f), x, constant({1, 0, 0, 0}, {4}));
  EXPECT_EQ(first.values(), Numbers(4, 0.25));
  EXPECT_EQ(second.values(), (Numbers{0.1875, -0.0625, -0.0625, -0.0625}));
  EXPECT_EQ(logsumexp(constant({-kInfinity, -kInfinity, kInfinity, 1}, {2, 2}), 1).values(),
            (Numbers{-kInfinity, kInfinity}));
}

TEST(Transforms, CornersHaveFiniteSlopes) {
  const auto slope = [](const TensorFunction& f, In at) {
    return grad([&](In t) { return sum(f(t)); })(at).values();
  };
  const Tensor origin = zeros({2});
  EXPECT_EQ(slope([](In t) { return vector_norm(t); }, origin), Numbers(2));
  EXPECT_EQ(slope([](In t) { return clip_by_norm(t, 1); }, origin), Numbers(2, 1));
  EXPECT_EQ(slope([](In t) { return hypot(t, t); }, origin), Numbers(2));
  EXPECT_EQ(slope([](In t) { return pow(t, constant({0, 1}, {2})); }, origin), (Numbers{0, 1}));
  EXPECT_EQ(slope([](In t) { return pow(0, t + 2); }, origin), Numbers(2));
  EXPECT_EQ(slope([](In t) { return max(t); }, constant({1, 1, 1, 0, 0, 1}, {2, 3})),
            (Numbers{0.25, 0.25, 0.25, 0, 0, 0.25}));
}

TEST(Transforms, ANetworkThatIsTracedTwiceIsWalkedBackOnce) {
  const Tensor x = variable({600, 5});
  const auto layer = [&](In w) { return tanh(matmul(x, w)); };
  const Tensor slope = grad([&](In w) { return sum(layer(w) * exp(layer(w))); })(variable({5, 5}));
  EXPECT_EQ(std::ranges::count(post_order({slope}), Op::matmul, [](In t) { return t->op; }), 2);
}

TEST(Transforms, ANormsSlopeIsRightAtEveryScale) {
  for (const DType dtype : kDTypes) {
    const int range = dtype == DType::f64 ? 1000 : 120;
    for (int exponent = -range; exponent <= range; exponent += range / 10) {
      const Tensor x = constant({std::ldexp(3, exponent), std::ldexp(4, exponent)}, {2}, dtype);
      const auto norm = [](In t) { return vector_norm(t); };
      EXPECT_EQ(grad(norm)(x).values(), constant({0.6, 0.8}, {2}, dtype).values());
      EXPECT_EQ(jvp(norm, x, constant({1, 0}, {2}, dtype)).second.values(),
                full({}, 0.6, dtype).values());
    }
  }
}

TEST(Transforms, AddOnlyTheirOwnNodesToALongHistory) {
  const auto f = [](In a, In b) { return sum(square((a * b) - 1)); };
  Tensor a = full({3}, 2);
  Tensor b = full({3}, 3);
  std::vector<std::size_t> sizes;
  for (int step = 1; step <= 600; ++step) {
    a -= 0.01 * grad(f, 0)(a, b);
    b -= 0.01 * grad(f, 1)(a, b);
    if (step % 200 == 0) sizes.push_back(post_order({b}).size());
  }
  EXPECT_EQ(sizes[2] - sizes[1], sizes[1] - sizes[0]);
  EXPECT_NEAR(number_of(a * b), 1, 1e-9);
}

TEST(Transforms, WhatAMapsRowsShareIsNotCopiedForEach) {
  const Tensor indices = zeros({1000}, DType::i64);
  const auto loss = [&](In table, In matrix) {
    return sum(map([&](In i) { return solve(matrix, matmul(take(table, i), matrix)); }, indices));
  };
  const CompileReport report =
      compile(grad(loss, {0, 1})).report(variable({2000, 50}), variable({50, 50}));
  EXPECT_LT(report.intermediate_bytes, 10 * 1000 * 50 * 8);
}

TEST(Transforms, ALongScanTakesLinearTime) {
  constexpr Index kSteps = 20'000;
  const auto total = [](In rows) {
    return sum(scan([](In state, In row) { return state + row; }, zeros({}), rows).second);
  };
  EXPECT_EQ(grad(total)(ones({kSteps})).values(), arange(kSteps, 0, -1).values());
}

TEST(Transforms, AFoldTakesAComplexStateOrAFunctionThatReadsValues) {
  using Complex = std::complex<double>;
  const Tensor i(std::vector{Complex(0, 1)}, {});
  const Tensor turned = fold([&](In z, In /*row*/) { return dot(z, i); }, i, ones({2}));
  EXPECT_EQ(turned.values<Complex>(), std::vector{Complex(0, -1)});
  const auto add_odd = [](In total, In row) {
    return static_cast<int>(number_of(row)) % 2 == 1 ? total + row : total;
  };
  EXPECT_EQ(scan(add_odd, zeros({}), arange(4)).second.values(), (std::vector{0.0, 1.0, 1.0, 4.0}));
}

TEST(Transforms, LoopsCountInIntegersAndKeepTheirStatesDType) {
  const Tensor start = zeros({}, DType::i32);
  const auto is_small = [](In n) { return less(n, 10); };
  const Tensor last = while_loop(is_small, [](In n) { return n + 3; }, start);
  EXPECT_EQ(last.values<std::int32_t>(), std::vector{12});
  EXPECT_THROW(while_loop(is_small, [](In n) { return astype(n, DType::f64); }, start), Error);
}

TEST(Transforms, VmapAndCustomVjpNameTheirMistakes) {
  const auto message_of = [](const auto& attempt) {
    try {
      attempt();
    } catch (const Error& error) {
      return std::string(error.what());
    }
    return std::string();
  };
  const auto add = [](In a, In b) { return a + b; };
  const auto same = [](In a) { return a; };
  EXPECT_EQ(message_of([&] { vmap(add)(ones({2}), ones({3})); }),
            "vmap: argument 1 has 3 rows along its axis, but an earlier one has 2");
  EXPECT_EQ(message_of([&] { vmap(same, {.out_axes = {std::nullopt}})(ones({2})); }),
            "vmap: result 0 differs from row to row, so out_axes must name an axis for it");
  EXPECT_EQ(message_of([&] { custom_vjp(add, add, same)(ones({}), ones({})); }),
            "custom_vjp: the backward function gives 1 cotangent for 2 arguments");
}

}  // namespace
}  // namespace samebits::detail

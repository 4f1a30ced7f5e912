// Compiled functions: their calls, their passes over rows, their reports, and calls to the host.
#include <algorithm>
#include <thread>

#include "samebits/samebits.h"
#include "tests/support/support.h"

namespace samebits::detail {
namespace {

using In = const Tensor&;

// The row counts of its passes.
Shape passes_of(const CompileReport& report) {
  Shape rows;
  for (const CompileReport::Stage& stage : report.stages) {
    if (stage.rows > 0) rows.push_back(stage.rows);
  }
  return rows;
}

TEST(Compile, TracesOnceForEachShapeAndDType) {
  int traces = 0;
  const Compiled twice = compile([&](In x) {
    ++traces;
    return x + x;
  });
  const Tensor first = twice(ones({2}));
  EXPECT_EQ(twice(full({2}, 5)).values(), Numbers(2, 10));
  EXPECT_EQ(first.values(), Numbers(2, 2));
  EXPECT_EQ(traces, 1);
  EXPECT_EQ(twice(ones({3})).size(), 3);
  EXPECT_EQ(twice(ones({2}, DType::f32)).dtype(), DType::f32);
  EXPECT_EQ(traces, 3);
}

TEST(Compile, ResultsLastAsLongAsTheyAreHeld) {
  Tensors kept;
  {
    const Compiled twice = compile([](In x) { return x + x; });
    for (int i = 0; i < 6; ++i) {
      const Tensor result = twice(full({100'000}, i));
      if (i % 2 == 0) kept.push_back(reshape(result, {2, 50'000}));
    }
  }
  for (int i = 0; i < 3; ++i) EXPECT_EQ(kept[i].values(), Numbers(100'000, 4 * i));
}

TEST(Compile, MayBeCalledFromSeveralThreadsAtOnce) {
  const Compiled total = compile([](In x) { return sum(x * x); });
  std::array<double, 4> results{};
  {
    std::vector<std::jthread> callers;
    callers.reserve(results.size());
    for (int i = 0; i < 4; ++i) {
      callers.emplace_back([&, i] {
        for (int round = 0; round < 50; ++round) results[i] += total(full({5000}, i)).values()[0];
      });
    }
  }
  EXPECT_EQ(results, (std::array<double, 4>{0, 25e4, 100e4, 225e4}));
}

TEST(Compile, CountsNodesAndEdges) {
  const Compiled step = compile([](In x) { return 0.1 / sqrt((x * 1) + 1e-8); });
  const CompileReport report = step.report(variable({5}));
  // The argument, three numbers, their broadcasts and four operations; then one number less, and
  // one fused operation.
  EXPECT_EQ(std::pair(report.nodes_before, report.edges_before), (std::pair<Index, Index>(11, 10)));
  EXPECT_EQ(std::pair(report.nodes_after, report.edges_after), (std::pair<Index, Index>(6, 5)));
  EXPECT_TRUE(to_string(report).starts_with("nodes 11 -> 6, edges 10 -> 5\n"));
  EXPECT_NE(step.to_dot(variable({5})).find(R"(label="add\nsqrt\ndivide\nf64 (5,))"),
            std::string::npos);
}

TEST(Tiling, EachSetOfRowsIsAPassThoughTheWeightsAreTallToo) {
  const auto loss = [](In w, In inside, In edge) {
    return mean(tanh(matmul(inside, w))) + mean(square(matmul(w, edge, {true})));
  };
  const CompileReport report =
      compile(value_and_grad(loss))
          .report(variable({600, 4}), variable({90'000, 600}), variable({600, 70'000}));
  const Shape passes = passes_of(report);
  EXPECT_EQ(std::ranges::count(passes, 90'000), 1);
  EXPECT_EQ(std::ranges::count(passes, 70'000), 1);
  EXPECT_LT(report.intermediate_bytes, 70'000);
}

TEST(Tiling, ConstantsAsTallAsTheRowsAreNeverMadeWhole) {
  const Tensor x = eval(uniform({1}, {50'000, 2}));
  const Tensor y = sin(sum(x, 1, true));
  const auto loss = [&](In w) {
    const auto u = [&](In at) { return tanh(matmul(at, w)); };
    return mean(square(jvp(u, x, ones_like(x)).second - y));
  };
  const CompileReport report = compile(value_and_grad(loss)).report(variable({2, 8}));
  EXPECT_EQ(passes_of(report), Shape{50'000});
  EXPECT_EQ(report.untiled, std::vector<std::string>());
  EXPECT_LT(report.intermediate_bytes, 50'000);
}

TEST(Tiling, AConvolutionalNetworkIsOnePassOverItsImages) {
  const auto loss = [](In kernel, In images) {
    return mean(max_pool(relu(conv(images, kernel)), {2}));
  };
  const CompileReport report =
      compile(grad(loss)).report(variable({3, 3, 2, 4}), variable({3000, 30, 30, 2}));
  EXPECT_EQ(passes_of(report), Shape{3000});
  EXPECT_LT(report.intermediate_bytes, 3000 * 30 * 8);
}

TEST(Tiling, TotalsStartNewStagesAndWhatMixesRowsIsReported) {
  const Tensor x = variable({5000, 3});
  EXPECT_EQ(passes_of(compile([](In t) { return t - mean(t, 0); }).report(x)), (Shape{5000, 5000}));
  const CompileReport report =
      compile([](In t) { return sum(concatenate({exp(t), t})); }).report(x);
  EXPECT_EQ(report.untiled, std::vector<std::string>{"concatenate, axis 0: f64 (10000, 3)"});
}

TEST(Callback, RunsInEveryCallAndItsErrorsReachTheCaller) {
  int calls = 0;
  const auto sorted = [&](In x) {
    Numbers values = x.values();
    if (++calls == 3) throw std::range_error("third");
    std::ranges::sort(values);
    return Tensor(values, {std::ssize(values)});
  };
  const Compiled f =
      compile([&](In x) { return slice(pure_callback(sorted, {-x}, {600}), 0, 0, 2) * 2; });
  EXPECT_EQ(calls, 0);
  EXPECT_EQ(f(arange(600)).values(), (Numbers{-1198, -1196}));
  EXPECT_EQ(f(ones({600})).values(), (Numbers{-2, -2}));
  EXPECT_THROW(f(ones({600})), std::range_error);
  EXPECT_EQ(f(ones({600})).values(), (Numbers{-2, -2}));
  EXPECT_EQ(error_of([&] { return f(ones({5})); }),
            "pure_callback: the function gives f64 (5,), but f64 (600,) was declared");
}

TEST(Callback, HasNoDerivativeButRunsForEachRowOfAMap) {
  const auto host = [](In x) { return pure_callback(exp, {x}, x.shape()); };
  EXPECT_TRUE(error_of([&] {
                return grad(host)(zeros({}));
              }).starts_with("pure_callback of f64 (): it has no derivative"));
  EXPECT_EQ(grad([&](In x) { return x * host(stop_gradient(x)); })(zeros({})).values()[0], 1);
  EXPECT_EQ(map(host, arange(3)).values(), exp(arange(3)).values());
}

TEST(Print, WritesWhenEvaluatedAndPassesDerivativesOn) {
  std::vector<std::string> lines;
  const Scope scope({.log = [&](std::string_view line) { lines.emplace_back(line); }});
  const Compiled f = compile(grad([](In x) { return sum(square(print(x, "x\x1b"))); }));
  const Tensor lazy = print(arange(30, DType::i32));
  EXPECT_TRUE(lines.empty());
  EXPECT_EQ(f(constant({0.1, -2}, {2})).values(), (Numbers{0.2, -4}));
  EXPECT_EQ(lazy.values().back(), 29);
  EXPECT_EQ(lines, (std::vector<std::string>{R"(x\x1b: f64 (2,) [0.1, -2])",
                                             "i32 (30,) [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, ..., 20, "
                                             "21, 22, 23, 24, 25, 26, 27, 28, 29]"}));
}

}  // namespace
}  // namespace samebits::detail

// The ways in which the CPU makes large or awkward work quick. None changes a bit.
#include "autodiff/derivatives.h"
#include "core/rehearsal.h"
#include "graph/primitives.h"
#include "tests/conformance/conformance.h"

namespace samebits::detail {
namespace {

// Each is long enough along one axis for several blocks, and no side is a whole number of strips.
TEST(Conformance, BlockedProductsInEveryLayout) {
  Random random(40);
  int layout = 0;
  for (const DType dtype : kDTypes) {
    const auto operand = [&](Index rows, Index columns, bool is_transposed) {
      return is_transposed ? transpose(random.tensor(dtype, {columns, rows}))
                           : random.tensor(dtype, {rows, columns});
    };
    for (const auto& [m, n, k] :
         std::vector<std::array<Index, 3>>{{1061, 49, 61}, {50, 803, 83}, {49, 51, 1290}}) {
      const Tensor a = operand(m, k, layout % 2 == 1);
      const Tensor b = operand(k, n, layout++ / 2 % 2 == 1);
      expect_conformance({matrix_product(a, b, k > 1000 && layout > 3 ? 2 * kLeaf : kLeaf)});
    }
  }
}

TEST(Conformance, MapsThatGiveSeveralResults) {
  Random random(41);
  for (const DType dtype : kDTypes) {
    for (const Shape& shape : std::vector<Shape>{{17, 1}, {9, 21}, {700, 5}, {3, 1030}}) {
      const Tensor x = random.tensor(dtype, shape, 0);
      const Tensor turned = transpose(random.tensor(dtype, {shape[1], shape[0]}));
      const Tensor row = random.tensor(dtype, {shape[1]});
      const Tensor mean = (0.9 * x) + (0.1 * turned);
      const Tensor spread = square(turned) + exp(row * mean);
      const Tensor step = x - (mean / (sqrt(spread) + 1e-8));
      expect_conformance({mean, spread, step, transpose(tanh(step) * mean),
                          where(less(step, row), flip(mean, 0), spread)});
    }
  }
}

TEST(Conformance, PartsThatAreMadeInsideTheirConcatenation) {
  Random random(42);
  for (const DType dtype : kDTypes) {
    for (const Index rows : {11, 600}) {
      const Tensor x = random.tensor(dtype, {rows, 7}, 0);
      const Tensor shared = x * x;
      const Tensor wide = concatenate({exp(x), concatenate({x + 1.0, shared}, 1), x}, 1);
      const Tensor tall = concatenate({wide * 3.0, wide - 1.0, wide}, 0);
      expect_conformance({tall, sum_along(wide, 0), shared * 5.0});
    }
  }
}

TEST(Conformance, ShortReductionsKeepTheirOrderAndTheirZeros) {
  Random random(43);
  for (const DType dtype : kDTypes) {
    const Tensor tiny = full({}, dtype == DType::f64 ? 1e-200 : 1e-30, dtype);
    for (Index terms = 1; terms <= 9; ++terms) {
      const Tensor a = random.tensor(dtype, {131, terms});
      const Tensor b = random.tensor(dtype, {131, terms});
      const Tensor zeros = round(a * 0.6) * 0.0;
      expect_conformance({sum_along(a * b, 1), dot_along(a, b + slice(a, 0, 0, 1), 1),
                          sum_along(transpose(a), 0), sum_along(zeros, 1), max_along(zeros, 1),
                          max_along(log(a + 0.8), 1), dot_along(a * tiny, b * tiny, 1)});
    }
  }
}

TEST(Conformance, AFewRowsWithMuchWorkEach) {
  Random random(44);
  for (const DType dtype : kDTypes) {
    for (const Index rows : {37, 300}) {
      const Tensor x = random.tensor(dtype, {rows, 5, 13});
      const Tensor first = random.tensor(dtype, {13, 33});
      const Tensor second = random.tensor(dtype, {33, 3});
      const Tensor loss = sum(square(matmul(tanh(matmul(x, first)), second)));
      Tensors outputs = gradients(loss, {first, second, x});
      outputs.push_back(loss);
      expect_conformance(outputs);
    }
  }
}

TEST(Conformance, ThreadsShareAScatterByItsPlaces) {
  Random random(45);
  for (const DType dtype : kDTypes) {
    const Tensor table = random.tensor(dtype, {23, 130});
    const Tensor taken = take(table, astype(random.tensor(dtype, {2100}) * 23, DType::i64), 0);
    expect_conformance(gradients(taken * random.tensor(dtype, taken.shape()), {table}));
  }
}

TEST(Conformance, IntegersOverPowersOfTwo) {
  Random random(46);
  const Tensor wide = astype(sinh(random.tensor(DType::f64, {300}) * 45.0), DType::i64);
  for (const DType dtype : {DType::i64, DType::u64, DType::i32, DType::u32, DType::i8, DType::u8}) {
    const Tensor x = astype(wide, dtype);
    Tensors outputs;
    for (const Op op : {Op::divide, Op::remainder}) {
      for (const double divisor : {1, 2, 64}) outputs.push_back(broadcast_apply(op, {x, divisor}));
    }
    expect_conformance(outputs);
  }
}

// The order of the two zeros shows whether a sort is stable.
TEST(Conformance, SortsThatNeedNoPositions) {
  Random random(47);
  for (const DType dtype : kDTypes) {
    for (const Shape& shape :
         std::vector<Shape>{{1, 1}, {600, 7}, {33, 65}, {40, 900}, {1, 33'001}}) {
      const Tensor x = random.tensor(dtype, shape, 0);
      const Tensor few = round(x * 2.4);
      const Tensor corners = where(less(x, -0.9), sqrt(x), few / round(flip(x, 1) * 1.4));
      expect_conformance({sort(x, 1), sort(corners, 1), sort(few, 0)});
    }
  }
}

TEST(Host, ARehearsalRunsEveryTaskAndCountsEachJobOnce) {
  Rehearsal rehearsal;  // NOLINT(misc-const-correctness): the pool writes to it.
  std::vector<int> runs(100);
  for (int job = 0; job < 3; ++job) {
    parallel_for(64, 10, [&](Index outer, int /*worker*/) {
      parallel_for(2, 10, [&](Index inner, int /*worker*/) { ++runs[(10 * outer) + inner]; });
    });
  }
  EXPECT_EQ(runs, std::vector<int>(100, 3));
  EXPECT_EQ(rehearsal.barriers(), 3);
}

}  // namespace
}  // namespace samebits::detail

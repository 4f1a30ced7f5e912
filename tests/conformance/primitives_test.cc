// Every primitive, on every back end and instruction set, against the reference back end.
#include "tests/conformance/conformance.h"

namespace samebits::detail {
namespace {

const Shape kLengths = {0, 1, 31, 33, 255, 257, 65537};

// Every corner, and magnitudes from the whole range.
Tensor awkward_values(Random& random, DType dtype, Index count) {
  const Numbers corners = {0.0,    -0.0,  1,     -1,     kInfinity, -kInfinity, kNaN, -kNaN,
                           5e-324, 1e-45, 709.9, -745.2, 88.8,      -103.9,     0.5,  2};
  const Index range = dtype == DType::f64 ? 1070 : 148;
  Numbers values = random.numbers(count);
  for (double& value : values) {
    const Index kind = random.below(4);
    if (kind == 0) value = corners[random.below(std::ssize(corners))];
    if (kind == 1) value = std::ldexp(value, static_cast<int>(random.below(2 * range) - range));
    if (kind == 2) value *= 40;
  }
  return vector_of(values, dtype);
}

Tensors reductions_of(const Tensor& a, const Tensor& b, int axis) {
  return {sum(a, axis), max(a, axis), dot(a, b, axis)};
}

TEST(Conformance, ElementwisePrimitives) {
  Random random(1);
  for (const DType dtype : kDTypes) {
    for (const Index length : {1, 7, 33, 5001}) {
      Tensors operands(3);
      for (Tensor& operand : operands) operand = awkward_values(random, dtype, length);
      Tensors outputs;
      for (const Primitive& row : std::span(kPrimitives).first(kMapOpCount)) {
        outputs.emplace_back(row.op, Tensors(operands.begin(), operands.begin() + row.arity));
      }
      expect_conformance(outputs);
    }
  }
}

TEST(Conformance, ReductionsOfEveryLengthTiledAndWhole) {
  Random random(2);
  for (const DType dtype : kDTypes) {
    for (const Index length : kLengths) {
      for (const int rows : {kNoAxis, 0}) {
        expect_conformance(reductions_of(random.tensor(dtype, {length}, rows),
                                         random.tensor(dtype, {length}, rows), 0));
      }
    }
  }
}

TEST(Conformance, StridedAndMisalignedViews) {
  Random random(3);
  for (const DType dtype : kDTypes) {
    for (const Index length : kLengths) {
      const Tensor strided =
          reshape(slice(random.tensor(dtype, {length, 3}, 0), 1, 1, 2), {length});
      const Tensor misaligned = slice(random.tensor(dtype, {length + 1}), 0, 1, length + 1);
      expect_conformance(reductions_of(strided, misaligned, 0));
      expect_conformance(reductions_of(misaligned, misaligned, 0));
    }
  }
}

TEST(Conformance, ReductionsAlongEachAxis) {
  Random random(4);
  // The last two are wide enough for a tile to be part of a leaf.
  const std::vector<Shape> shapes = {{1000, 3},   {1000, 10}, {70, 33},
                                     {5, 300, 7}, {300, 517}, {290, 2, 150}};
  for (const DType dtype : kDTypes) {
    for (const Shape& shape : shapes) {
      const Tensor a = random.tensor(dtype, shape, 0);
      const Tensor b = random.tensor(dtype, shape, 0);
      for (int axis = 0; axis < a.rank(); ++axis) {
        Tensors outputs = reductions_of(a, b, axis);
        outputs.push_back(sum(a * slice(b, 1, 0, 1), axis));
        outputs.push_back(sum(concatenate({a, b}, 1), axis));
        expect_conformance(outputs);
      }
    }
  }
}

TEST(Conformance, ReductionsOfZerosInfinitiesAndNaN) {
  Random random(5);
  for (const DType dtype : kDTypes) {
    for (const Index terms : {1, 2, 31, 32, 33, 64, 300}) {
      const Tensor awkward = reshape(awkward_values(random, dtype, 40 * terms), {40, terms});
      // These products underflow to -0, which a lane that was not masked would turn into +0.
      const double tiny = dtype == DType::f64 ? 1e-200 : 1e-30;
      const Tensor small = from_values(Numbers(40 * terms, tiny), dtype, {40, terms}, 0);
      for (const int axis : {0, 1}) {
        expect_conformance(reductions_of(awkward, small, axis));
        expect_conformance(reductions_of(-small * 0.0, small, axis));
        expect_conformance(reductions_of(-small, small, axis));
      }
    }
  }
}

TEST(Conformance, MatmulOfEveryBlockShapeAndLayout) {
  Random random(6);
  for (int round = 0; round < 150; ++round) {
    const DType dtype = kDTypes[round % 2];
    const Index m = 1 + random.below(round % 3 == 0 ? 9 : 40);
    const Index n = 1 + random.below(round % 5 == 0 ? 270 : 40);
    const Index k = 1 + random.below(round % 7 == 0 ? 800 : 20);
    const auto operand = [&](Index rows, Index columns) {
      const auto row_axis = static_cast<int>(random.below(3) - 1);
      if (random.below(2) == 0) return random.tensor(dtype, {rows, columns}, row_axis);
      return transpose(random.tensor(dtype, {columns, rows}, row_axis));
    };
    const Tensor a = operand(m, k);
    expect_conformance({matmul(a, operand(k, n))});
  }
}

TEST(Conformance, MatmulOverTilesThatSplitAndSpanLeaves) {
  Random random(7);
  for (const DType dtype : kDTypes) {
    for (const Shape& shape : std::vector<Shape>{{579, 790, 3}, {9001, 2, 1}, {1283, 17, 10}}) {
      const Tensor x = random.tensor(dtype, {shape[0], shape[1]}, 0);
      const Tensor z = matmul(x, random.tensor(dtype, {shape[1], shape[2]}));
      expect_conformance(
          {z, matmul(transpose(z), x), matmul(transpose(x), z, 4 * kLeaf), sum(z, 0)});
    }
  }
}

TEST(Conformance, MatmulWithAFewColumnsPastAVector) {
  Random random(10);
  for (const DType dtype : kDTypes) {
    const Tensor x = random.tensor(dtype, {107, 531}, 0);
    for (const Index columns : {3, 5, 6, 9, 10, 17, 18}) {
      const Tensor z = matmul(x, random.tensor(dtype, {531, columns}));
      expect_conformance({z, sum(z, 1)});
    }
  }
}

TEST(Conformance, CholeskyAndSolves) {
  Random random(8);
  for (const DType dtype : kDTypes) {
    for (const Index size : {1, 5, 37, 140}) {
      // The second matrix is singular, and meets the floor.
      const Tensor full_rank = random.tensor(dtype, {size + 3, size});
      const Tensor low_rank = random.tensor(dtype, {(size + 1) / 2, size});
      const auto gram = [](const Tensor& x) { return expand_dims(matmul(transpose(x), x), 0); };
      const Tensor grams = evaluate({concatenate({gram(full_rank), gram(low_rank)}, 0)})[0];
      const Tensor u = cholesky(grams, 0.01);
      const Tensor b = random.tensor(dtype, {2, size});
      expect_conformance(
          {u, solve_triangular(u, b, true), solve_triangular(transpose(u, {0, 2, 1}), b, false)});
    }
  }
}

TEST(Conformance, CancellingDotHasOneValue) {
  const Tensor pattern = constant(DType::f32, {1, 4}, {1e8, 1, -1e8, 1});
  const Index count = Index{1} << 18;
  const Numbers values = values_of(broadcast_to(pattern, {count / 4, 4}));
  expect_conformance({dot(vector_of(values, DType::f32), full(DType::f32, {count}, 1), 0)});
}

}  // namespace
}  // namespace samebits::detail

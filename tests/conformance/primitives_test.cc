// Every primitive, on every back end and instruction set, against the reference back end.
#include "graph/primitives.h"
#include "autodiff/derivatives.h"
#include "ops/sparse.h"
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
  return {sum_along(a, axis), max_along(a, axis), dot_along(a, b, axis)};
}

TEST(Conformance, ElementwisePrimitives) {
  Random random(1);
  for (const DType dtype : kDTypes) {
    for (const Index length : {1, 7, 33, 5001}) {
      Tensors operands(3);
      for (Tensor& operand : operands) operand = awkward_values(random, dtype, length);
      Tensors outputs;
      for (const Primitive& row : std::span(kPrimitives).first(kFloatOpCount)) {
        outputs.emplace_back(row.op, Tensors(operands.begin(), operands.begin() + row.arity));
      }
      expect_conformance(outputs);
    }
  }
}

TEST(Conformance, ElementwisePrimitivesOnEveryPairOfClasses) {
  Numbers values = {0, 5e-324, 1e-310, 1e-45, 1e-40, 1e-30,     0.5, 1,
                    2, 2.5,    3,      1e30,  1e300, kInfinity, kNaN};
  for (const double value : Numbers(values)) values.push_back(-value);
  for (const DType dtype : kDTypes) {
    const Tensor x = vector_of(values, dtype);
    const std::vector<Term> terms = {expand_dims(x, 1), x, flip(x, 0)};
    Tensors outputs;
    for (const Primitive& row : std::span(kPrimitives).first(kFloatOpCount))
      outputs.push_back(broadcast_apply(row.op, {terms.begin(), terms.begin() + row.arity}));
    expect_conformance(outputs);
  }
}

TEST(Conformance, AMapWithManyLiveTemporaries) {
  Random random(16);
  const Tensor x = random.tensor(DType::f64, {70'000}, 0);
  for (const int count : {10, 16, 20}) {
    Tensors powers = {x * x};
    while (std::ssize(powers) < count) powers.push_back(powers.back() * x);
    Tensor total = powers.back();
    for (const Tensor& power : powers) total = fma(total, x, power);
    expect_conformance({total});
  }
}

TEST(Conformance, AMapWithManyOperands) {
  Random random(27);
  Tensor total = random.tensor(DType::f32, {1100});
  for (int i = 0; i < kMostSteps; ++i)
    total = fma(random.tensor(DType::f32, {1100}),
                random.tensor(DType::f32, {i % 5 == 0 ? 1 : 1100}), total);
  expect_conformance({total});
}

TEST(Conformance, ScattersAddInOrder) {
  Random random(17);
  for (const DType dtype : kDTypes) {
    for (const Shape& shape : std::vector<Shape>{{7, 1}, {300, 3}, {2, 700}}) {
      const Tensor table = random.tensor(dtype, shape);
      const Tensor indices = astype(random.tensor(dtype, {900}) * shape[0], DType::i64);
      const Tensor taken = take(table, indices, 0);
      expect_conformance(
          {taken, gradients(taken * random.tensor(dtype, taken.shape()), {table})[0]});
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
        outputs.push_back(sum_along(a * slice(b, 1, 0, 1), axis));
        outputs.push_back(sum_along(concatenate({a, b}, 1), axis));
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
      expect_conformance({z, matmul(transpose(z), x), matrix_product(transpose(x), z, 4 * kLeaf),
                          sum_along(z, 0)});
    }
  }
}

TEST(Conformance, MatmulWithAFewColumns) {
  Random random(10);
  for (const DType dtype : kDTypes) {
    const Tensor x = random.tensor(dtype, {107, 531}, 0);
    for (const Index columns : {1, 2, 3, 5, 6, 9, 10, 11, 17}) {
      const Tensor z = matmul(x, random.tensor(dtype, {531, columns}));
      expect_conformance({z, sum_along(z, 1)});
    }
  }
}

TEST(Conformance, ThinMatmulOfEitherLayout) {
  Random random(23);
  for (const DType dtype : kDTypes) {
    const Tensor matrix = random.tensor(dtype, {131, 523});
    for (Index rows = 1; rows <= kMostThinRows; ++rows) {
      expect_conformance({matmul(random.tensor(dtype, {rows, 523}), transpose(matrix))});
      expect_conformance({matmul(transpose(matrix), random.tensor(dtype, {131, rows}))});
    }
  }
  const Tensor wide = random.tensor(DType::f64, {259, 1603});
  expect_conformance({matmul(random.tensor(DType::f64, {4, 259}), wide)});
}

TEST(Conformance, StridedViewsThatOverlap) {
  const Tensor x = reshape(arange(12), {3, 4});
  EXPECT_EQ(values_of(strided(x, {2, 3}, {1, 4}, 2)), (Numbers{2, 6, 10, 3, 7, 11}));
  EXPECT_EQ(values_of(strided(transpose(x), {2, 2}, {1, 1}, 1)), (Numbers{4, 8, 8, 1}));
  EXPECT_THROW(strided(x, {2, 3}, {1, 4}, 3), Error);
  const auto total = [](const Tensor& t) { return sum(strided(t, {3, 2}, {1, 1}, 0)); };
  EXPECT_EQ(values_of(grad(total)(arange(5))), (Numbers{1, 2, 2, 1, 0}));

  Random random(24);
  const Tensor rows = exp(random.tensor(DType::f32, {700, 9}, 0));
  const Tensor windows = strided(rows, {690, 5, 7}, {9, 11, 2}, 3);
  expect_conformance({sum_along(windows * windows, 1), gather(windows, index_vector({-2}), 0, 0),
                      gather(windows, index_vector({690}), 0, 7),
                      strided(reshape(transpose(rows), {6300}), {40, 40}, {1, 1}, 5)});
}

TEST(Conformance, SquareMatmulThatThreadsShareByColumns) {
  Random random(20);
  const Tensor a = random.tensor(DType::f32, {257, 259});
  expect_conformance({matmul(a, transpose(random.tensor(DType::f32, {261, 259})))});
}

// A GPU's largest tiles, with a short last slab. Its products underflow to -0, which padding with
// +0 would lose.
TEST(Conformance, LargeProductsOfEachLayout) {
  Random random(26);
  for (const DType dtype : kDTypes) {
    const Tensor a = random.tensor(dtype, {132, 531}), b = random.tensor(dtype, {531, 70});
    const Tensor tiny = eval(abs(b) * (dtype == DType::f64 ? 1e-200 : 1e-30));
    expect_conformance(
        {matmul(a, b), matmul(transpose(b), transpose(a)), matmul(transpose(tiny), -tiny)});
  }
}

// The same 700 rows in both forms. Some are empty, and some nearly full.
std::pair<Tensor, Tensor> sparse_and_dense(Random& random, DType dtype, Index width) {
  constexpr Index kRows = 700;
  Numbers dense(kRows * width), spans, columns, values;
  for (Index row = 0; row < kRows; ++row) {
    spans.push_back(static_cast<double>(values.size()));
    for (Index j = random.below(width / 3); row % 9 > 0 && j < width;
         j += 1 + random.below(1 + (row * width / 1300))) {
      columns.push_back(static_cast<double>(j));
      values.push_back(dense[(row * width) + j] = random.uniform(-1, 1));
    }
    spans.push_back(static_cast<double>(values.size()));
  }
  return {sparse_rows(from_values(spans, DType::i64, {kRows, 2}, 0),
                      from_values(columns, DType::i32, {std::ssize(columns)}),
                      from_values(values, dtype, {std::ssize(values)}), width, {kLeaf, kLeaf}),
          from_values(dense, dtype, {kRows, width}, 0)};
}

// The dense products define the sparse ones, so the two are compared too.
TEST(Conformance, SparseRows) {
  if (gpu_under_test() != nullptr) GTEST_SKIP() << "sparse rows stay on the CPU";
  Random random(18);
  constexpr Index kWidth = 1300;
  for (const DType dtype : kDTypes) {
    const auto [x, dense] = sparse_and_dense(random, dtype, kWidth);
    for (const Index outputs : {1, 3}) {
      const Tensor w = random.tensor(dtype, {outputs, kWidth});
      const auto results_of = [&](const Tensor& rows) -> Tensors {
        const Tensor z = matmul(w, transpose(rows));
        return {z, matmul(z, square(rows)),
                matrix_product(transpose(rows), transpose(z), 2 * kLeaf), max_along(rows, 0)};
      };
      expect_conformance(results_of(x));
      const Tensors expected = results_of(dense);
      for (std::size_t i = 0; const Tensor& result : results_of(x))
        EXPECT_TRUE(same_bits(values_of(result), values_of(expected[i++])));
    }
  }
}

// A product defines it, so the two are compared too.
TEST(Conformance, GramMatrices) {
  if (gpu_under_test() != nullptr) GTEST_SKIP() << "a GPU takes the product";
  Random random(19);
  for (const DType dtype : kDTypes) {
    for (const auto& [rows, width] : {std::pair<Index, Index>(1, 3), {900, 15}, {530, 70}}) {
      const Tensor x = random.tensor(dtype, {rows, width}, 0);
      const Tensor weights = maximum(random.tensor(dtype, {rows, 1}, 0), 0.0);
      const Tensor gram = padded_gram(x, weights, kLeaf);
      expect_conformance({gram, padded_gram(x * weights, weights + 1.0, 2 * kLeaf)});
      const Index side = gram.shape()[0];
      const Tensor padded =
          concatenate({x, ones({rows, 1}, dtype), zeros({rows, side - width - 1}, dtype)}, 1);
      const Tensor columns = arange(static_cast<double>(side), dtype);
      const Tensor product = matrix_product(transpose(padded * weights), padded);
      EXPECT_TRUE(same_bits(
          values_of(gram), values_of(where(less(columns, expand_dims(columns, 1)), 0.0, product))));
    }
  }
}

TEST(Conformance, GramMatricesOfSparseRows) {
  if (gpu_under_test() != nullptr) GTEST_SKIP() << "sparse rows stay on the CPU";
  Random random(21);
  for (const DType dtype : kDTypes) {
    const auto [x, dense] = sparse_and_dense(random, dtype, 37);
    const Tensor weights = maximum(random.tensor(dtype, {x.shape()[0], 1}, 0), 0.0);
    for (const Index leaf : {kLeaf, 2 * kLeaf}) {
      const Tensor gram = sparse_gram(x, weights, leaf);
      expect_conformance({gram});
      EXPECT_TRUE(same_bits(values_of(gram), values_of(padded_gram(dense, weights, leaf))));
    }
  }
}

TEST(Conformance, CholeskyAndSolves) {
  Random random(8);
  for (const DType dtype : kDTypes) {
    for (const Index size : {1, 5, 37, 170}) {
      // The second matrix is singular, and meets the floor.
      const Tensor full_rank = random.tensor(dtype, {size + 3, size});
      const Tensor low_rank = random.tensor(dtype, {(size + 1) / 2, size});
      const auto gram = [](const Tensor& x) { return expand_dims(matmul(transpose(x), x), 0); };
      const Tensor grams = evaluate({concatenate({gram(full_rank), gram(low_rank)}, 0)})[0];
      const Tensor u = upper_cholesky(grams, 0.01);
      const Tensor b = random.tensor(dtype, {2, size});
      expect_conformance(
          {u, substitution(u, b, true), substitution(transpose(u, {0, 2, 1}), b, false)});
    }
  }
}

TEST(Conformance, EliminationWithPivots) {
  Random random(11);
  for (const DType dtype : kDTypes) {
    for (const auto& [size, sides] : {std::pair<Index, Index>{1, 1}, {5, 3}, {33, 1}, {70, 41}}) {
      const Tensor a = random.tensor(dtype, {2, size, size});
      const Tensor b = random.tensor(dtype, {size, sides});
      expect_conformance({solve(a, b), solve(swap_last_axes(a), b), solve(round(a), b)});
    }
  }
}

TEST(Conformance, BatchedProductsTiledAlongEachAxis) {
  Random random(12);
  for (const DType dtype : kDTypes) {
    for (const Shape& shape :
         std::vector<Shape>{{300, 2, 5, 9}, {2, 3, 530, 7}, {3, 1, 6, 600}, {2, 2, 1, 40}}) {
      for (const int rows : {kNoAxis, 0, 2, 3}) {
        const Tensor a = tanh(random.tensor(dtype, shape, rows));
        const Tensor shared = matmul(a, random.tensor(dtype, {shape[3], 10}));
        const Tensor own = matmul(random.tensor(dtype, {shape[1], 3, shape[2]}), a);
        expect_conformance({sum(shared, 1), own, sum(matmul(a, shared, {.transpose_a = true}), 0)});
      }
    }
  }
}

TEST(Conformance, WindowsAndTheirGradients) {
  Random random(13);
  for (const DType dtype : kDTypes) {
    const Tensor x = random.tensor(dtype, {290, 5, 4, 2}, 0);
    const Tensor kernel = random.tensor(dtype, {3, 2, 2, 2});
    const Tensor wide =
        conv_transpose(conv(x, kernel, {.padding = Padding::same}), kernel, {.strides = {2}});
    const Tensor pooled = max_pool(wide, {3}) * avg_pool(wide, {3});
    Tensors outputs = gradients(pooled, {x, kernel});
    outputs.push_back(pooled);
    expect_conformance(outputs);
  }
}

// Each lane takes an image. The last tile is short, and an image has more than a leaf of positions.
TEST(Conformance, ConvolutionsOfFewChannels) {
  Random random(22);
  for (const DType dtype : kDTypes) {
    const Tensor x = random.tensor(dtype, {37, 19, 18, 1}, 0);
    const Tensor first = random.tensor(dtype, {3, 3, 1, 5});
    const Tensor second = random.tensor(dtype, {2, 2, 5, 7});
    const Tensor y = conv(max_pool(conv(x, first), {2}), second);
    Tensors outputs = gradients(square(y), {first, second});
    outputs.push_back(y);
    expect_conformance(outputs);
  }
}

TEST(Conformance, ConversionsAndIntegerDots) {
  Random random(14);
  for (const DType dtype : kDTypes) {
    const Tensor x = reshape(awkward_values(random, dtype, 60'000), {1500, 40});
    Tensors outputs = {astype(x, DType::f32), astype(x, DType::f64)};
    for (const DType whole : {DType::i32, DType::i64}) {
      const Tensor n = astype(x, whole);
      outputs.insert(outputs.end(),
                     {astype(n, dtype), batch_dot(n, n), batch_dot(transpose(n), transpose(n))});
    }
    expect_conformance(outputs);
  }
}

template <class T>
void expect_spans_to_match_tensors() {
  Random random(15);
  for (const Index length : {1, 31, 33, 255, 256, 257, 1000, 65'537, 200'003}) {
    const Numbers numbers = random.numbers((2 * length) + 1);
    const std::vector<T> both(numbers.begin(), numbers.end());
    const auto x = std::span(both).subspan(1, length);  // Off alignment.
    const auto y = std::span(both).last(length);
    const Numbers expected = dot(Tensor(x, {length}), Tensor(y, {length})).values();
    for (const Backend* backend : backends_under_test()) {
      for (const int threads : {1, 2, 7}) {
        const UsingContext scope({backend, threads});
        EXPECT_TRUE(same_bits({dot(x, y)}, expected)) << backend->isa() << ", " << length;
      }
    }
  }
}

TEST(Conformance, DotOnSpansHasTheGraphsBits) {
  expect_spans_to_match_tensors<double>();
  expect_spans_to_match_tensors<float>();
}

TEST(Conformance, CancellingDotHasOneValue) {
  const Tensor pattern = constant({1e8, 1, -1e8, 1}, {1, 4}, DType::f32);
  const Index count = Index{1} << 22;
  const Numbers values = values_of(broadcast_to(pattern, {count / 4, 4}));
  const std::vector<float> terms(values.begin(), values.end());
  const std::vector<float> units(count, 1);
  const Numbers expected = dot(Tensor(terms, {count}), Tensor(units, {count})).values();
  for (const Backend* backend : host_backends()) {
    const UsingContext scope({backend, 3});
    EXPECT_TRUE(same_bits({dot(terms, units)}, expected));
  }
  expect_conformance({dot(vector_of({values.begin(), values.begin() + (count / 16)}, DType::f32),
                          ones({count / 16}, DType::f32))});
}

}  // namespace
}  // namespace samebits::detail

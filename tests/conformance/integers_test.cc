// The primitives on integers, and those that index, accumulate and sort, in every dtype.
#include "tests/support/integers.h"

#include "graph/primitives.h"
#include "ops/integers.h"
#include "tests/conformance/conformance.h"

namespace samebits::detail {
namespace {

bool takes(Op op, DType dtype) { return is_float(dtype) || takes_integers(op, dtype); }

Tensors integer_maps(const std::vector<Term>& terms, DType dtype) {
  Tensors outputs;
  for (const Primitive& row : std::span(kPrimitives).first(kMapOpCount)) {
    if (takes(row.op, dtype))
      outputs.push_back(broadcast_apply(row.op, {terms.begin(), terms.begin() + row.arity}));
  }
  return outputs;
}

TEST(Conformance, IntegerMaps) {
  Random random(30);
  for (const DType dtype : kIntegerDTypes) {
    const auto some = [&](const Shape& shape) { return awkward_tensor(random, dtype, shape); };
    for (const Index length : {1, 2, 5, 320, 1301})
      expect_conformance(integer_maps({some({length}), some({length}), some({length})}, dtype));
    expect_conformance(integer_maps({some({30, 1}), some({41}), some({})}, dtype));
    expect_conformance(integer_maps({transpose(some({5, 600})), some({}), some({5})}, dtype));
  }
}

TEST(Conformance, FusedIntegerMaps) {
  Random random(31);
  for (const DType dtype : {DType::u32, DType::i64, DType::i8}) {
    for (const Index length : {2, 1024, 2001}) {
      const Tensor a = awkward_tensor(random, dtype, {length}, 0);
      Tensor b = awkward_tensor(random, dtype, {length}, 0);
      for (int turn = 1; turn < 8; ++turn)
        b = bitwise_xor(bitwise_or(left_shift(b, turn), right_shift(b, 8 - turn)), (a * b) + a);
      expect_conformance({b});
    }
  }
}

TEST(Conformance, ConversionsBetweenAllDTypes) {
  Random random(32);
  for (const DType from : kRealDTypes) {
    const Tensor x = awkward_tensor(random, from, {601, 3}, 0);
    Tensors outputs;
    for (const DType to : kRealDTypes) {
      for (const Tensor& view : {x, transpose(x), get(x, {7, 1})})
        outputs.push_back(converted(view, to));
      if (size_of(to) == size_of(from) && to != DType::boolean && from != DType::boolean)
        outputs.push_back(bitcast(x, to));
    }
    expect_conformance(outputs);
  }
}

TEST(Conformance, IntegerReductions) {
  Random random(33);
  for (const DType dtype : kIntegerDTypes) {
    Tensors outputs;
    for (const Shape& shape :
         std::vector<Shape>{{1}, {9001}, {700, 5}, {3, 70, 2, 9}, {300, 700}}) {
      if (element_count(shape) > 100'000 && dtype != DType::i64) continue;  // Tiles split a leaf.
      const Tensor a = awkward_tensor(random, dtype, shape, 0);
      for (int axis = 0; axis < a.rank(); ++axis) {
        outputs.push_back(max_along(a, axis));
        if (dtype != DType::boolean)
          outputs.insert(outputs.end(), {sum_along(a, axis), dot_along(a, invert(a), axis)});
      }
    }
    expect_conformance(outputs);
  }
}

// Indices repeat, count from the end, and are out of range on both sides.
TEST(Conformance, GathersAndScatters) {
  Random random(34);
  for (const DType dtype : kRealDTypes) {
    Tensors outputs;
    for (const Shape& shape : std::vector<Shape>{{7}, {5, 37}, {520, 3}, {2, 4, 3}}) {
      const Tensor x = awkward_tensor(random, dtype, shape, 0);
      for (int axis = 0; axis < x.rank(); ++axis) {
        Shape each = shape;
        each[axis] = 11;
        const Tensor terms = awkward_tensor(random, dtype, each);
        const auto reach = static_cast<double>(shape[axis] + 2);
        const auto some = [&](const Shape& given) {
          return from_values(random.numbers(element_count(given), -reach, reach), DType::i64,
                             given);
        };
        const Tensor rows = broadcast_to(along_axis(some({11}), axis, x.rank()), each);
        for (const Tensor& indices : {rows, some(each)}) {
          outputs.push_back(gather(x, indices, axis, 3));
          for (const Primitive& row : kPrimitives) {
            if (row.kind == Kind::scatter && takes(row.op, dtype))
              outputs.push_back({row.op, {x, indices, terms}, {.axis = axis}});
          }
        }
      }
    }
    expect_conformance(outputs);
  }
}

Tensors sequences_of(const Tensor& x, const std::vector<Op>& ops) {
  Tensors outputs;
  for (const Op op : ops) {
    for (int axis = 0; axis < x.rank() && takes(op, x.dtype()); ++axis) {
      for (const bool upper : {false, true})
        outputs.push_back({op, {x}, {.axis = axis, .upper = upper}});
    }
  }
  return outputs;
}

TEST(Conformance, SequencesAlongEachAxis) {
  Random random(35);
  for (const DType dtype : kRealDTypes) {
    for (const Shape& shape : std::vector<Shape>{{1}, {25}, {530, 5}, {2, 3, 2, 70}}) {
      expect_conformance(sequences_of(awkward_tensor(random, dtype, shape, 0),
                                      {Op::cumsum, Op::cumprod, Op::cummax, Op::argsort}));
    }
  }
}

// Each level of parts, in one line and across several, and lines that threads share.
TEST(Conformance, LongCumulativeSums) {
  Random random(36);
  for (const DType dtype : kDTypes) {
    for (const Shape& shape : std::vector<Shape>{{64}, {65}, {4096}, {4097}, {4200, 5}, {4200, 2}})
      expect_conformance(sequences_of(random.tensor(dtype, shape), {Op::cumsum}));
  }
  expect_conformance({cumsum(random.tensor(DType::f32, {540'000})),
                      cumsum(random.tensor(DType::f64, {500, 500}), 0, true)});
}

// Numbers that differ in their last bits alone are sorted in several rounds.
TEST(Conformance, LongSorts) {
  Random random(37);
  const Tensor clusters = round(random.tensor(DType::f64, {66'000}) * 3);
  const Tensor x = eval(clusters + (random.tensor(DType::f64, {66'000}) * 1e-12));
  expect_conformance(
      {argsort(x), argsort(awkward_tensor(random, DType::u64, {3, 17'000}), 1, true)});
}

}  // namespace
}  // namespace samebits::detail

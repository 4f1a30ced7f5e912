// Running totals, sorting and updates at indices, against their definitions.
#include <numeric>

#include "samebits/samebits.h"
#include "tests/support/integers.h"

namespace samebits::detail {
namespace {

Tensor whole_numbers(const std::vector<std::int64_t>& numbers) {
  return {numbers, {std::ssize(numbers)}};
}

// As docs/numerics.md has it: `before[k]` is the sum of the earlier parts of 64^k terms, inside the
// part of 64^(k + 1) that has this term.
Numbers documented_cumsum(const Numbers& terms) {
  Numbers totals;
  std::array<double, 4> before = {-0.0, -0.0, -0.0, -0.0};
  for (double total : terms) {
    bool ends_part = true;
    for (std::size_t level = 0, part = totals.size(); level < before.size(); ++level, part /= 64) {
      total += before.at(level);
      if (ends_part) before.at(level) = part % 64 == 63 ? -0.0 : total;
      ends_part = ends_part && part % 64 == 63;
    }
    totals.push_back(total);
  }
  return totals;
}

TEST(Cumsum, HasTheDocumentedOrderWhateverFollows) {
  const Numbers terms = Random(1).numbers(270'000);
  const Numbers expected = documented_cumsum(terms);
  for (const Index count : {1, 64, 65, 4096, 4161, 270'000}) {
    const Tensor x = slice(vector_of(terms), 0, 0, count);
    const Numbers prefix(expected.begin(), expected.begin() + count);
    EXPECT_TRUE(same_bits(cumsum(x).values(), prefix)) << count;
    EXPECT_TRUE(same_bits(flip(cumsum(flip(x, 0), 0, true), 0).values(), prefix)) << count;
  }
}

TEST(Cumsum, OfWeightsNeverFallsAndStaysAccurate) {
  const Tensor weights = vector_of(Random(2).numbers(300'000, 0, 1), DType::f32);
  const Numbers totals = cumsum(weights).values(), terms = weights.values();
  EXPECT_TRUE(std::ranges::is_sorted(totals));
  EXPECT_NEAR(totals.back() / std::accumulate(terms.begin(), terms.end(), 0.0), 1, 4e-7);
}

TEST(RunningExtremes, KeepNaNAndTellTheZerosApart) {
  const Tensor x = vector_of({-0.0, 0, -0.0, -1, 2, kNaN, 3});
  EXPECT_TRUE(same_bits(cummax(x).values(), {-0.0, 0, 0, 0, 2, kNaN, kNaN}));
  EXPECT_TRUE(same_bits(cummin(x).values(), {-0.0, -0.0, -0.0, -1, -1, kNaN, kNaN}));
  EXPECT_EQ(cummin(vector_of({5, -128, 127}, DType::i8), 0, true).values(),
            (Numbers{-128, -128, 127}));
  EXPECT_EQ(cumprod(vector_of({16, 3, 16}, DType::u8)).values(), (Numbers{16, 48, 0}));
}

TEST(Sort, IsStableWithEqualZerosAndNaNLast) {
  const Tensor x = vector_of({kNaN, 0, 1, -0.0, -kInfinity, -kNaN, 1, kInfinity});
  EXPECT_EQ(argsort(x).values(), (Numbers{4, 1, 3, 2, 6, 7, 0, 5}));
  EXPECT_EQ(argsort(x, 0, true).values(), (Numbers{0, 5, 7, 2, 6, 1, 3, 4}));
  EXPECT_TRUE(same_bits(sort(x).values(), {-kInfinity, 0, -0.0, 1, 1, kInfinity, kNaN, kNaN}));
  const auto [largest, positions] = top_k(vector_of({3, 7, -2, 7}, DType::i16), 3);
  EXPECT_EQ(largest.values(), (Numbers{7, 7, 3}));
  EXPECT_EQ(positions.values(), (Numbers{1, 3, 0}));
}

TEST(Sort, AgreesWithTheStandardLibrary) {
  Random random(3);
  for (const DType dtype : {DType::f64, DType::f32, DType::i32, DType::u16, DType::boolean}) {
    for (const Index count : {0, 24, 25, 300, 20'000}) {
      const Tensor x = awkward_tensor(random, dtype, {count});
      std::vector<std::tuple<bool, double, double>> ranked;
      for (const double value : x.values())
        ranked.emplace_back(std::isnan(value), std::isnan(value) ? 0 : value, ranked.size());
      std::ranges::sort(ranked);
      Numbers expected;
      for (const auto& each : ranked) expected.push_back(std::get<2>(each));
      EXPECT_EQ(argsort(x).values(), expected) << to_string(dtype) << " " << count;
    }
  }
}

TEST(At, AppliesTermsInOrderAndDropsThoseOutOfRange) {
  const At rows = at(vector_of({1, 2, 3}), whole_numbers({0, 3, -3, -1, -4, 0}));
  const Tensor terms = vector_of({0x1p53, 9, -0x1p53, 5, 9, 0.5});
  EXPECT_EQ(rows.set(terms).values(), (Numbers{0.5, 2, 5}));
  EXPECT_EQ(rows.add(terms).values(), (Numbers{0.5, 2, 8}));
  EXPECT_EQ(rows.multiply(terms).values(), (Numbers{-0x1p105, 2, 15}));
  EXPECT_EQ(rows.min(terms).values(), (Numbers{-0x1p53, 2, 3}));
  EXPECT_EQ(rows.max(terms).values(), (Numbers{0x1p53, 2, 5}));
  const Tensor beyond = full({}, kInfinity, DType::u64);
  EXPECT_EQ(at(vector_of({1, 2}), beyond).set(0).values(), (Numbers{1, 2}));
}

TEST(DynamicSlices, AreSlicesThatAreMovedInside) {
  Random random(4);
  const Tensor x = random.tensor(DType::f32, {4, 3, 5});
  for (int trial = 0; trial < 60; ++trial) {
    Tensors starts;
    Shape sizes;
    Subscripts box;
    for (const Index extent : x.shape()) {
      const Index start = random.below(15) - 7;
      const Index size = std::min(extent, random.below(7));
      const Index first = std::clamp<Index>(start < 0 ? start + extent : start, 0, extent - size);
      starts.push_back(full({}, static_cast<double>(start), DType::i32));
      sizes.push_back(size);
      box.emplace_back(Slice{first, first + size});
    }
    const Tensor part = random.tensor(DType::f32, sizes);
    EXPECT_EQ(dynamic_slice(x, starts, sizes).values(), get(x, box).values());
    EXPECT_EQ(dynamic_update_slice(x, part, starts).values(), set(x, box, part).values());
  }
}

TEST(Ties, ShareTheDerivativeOfAnExtreme) {
  const auto slopes = [](const TensorFunction& function, const Numbers& point) {
    return vjp(function, vector_of(point)).second(ones_like(function(vector_of(point)))).values();
  };
  EXPECT_EQ(slopes([](const Tensor& x) { return cummax(x); }, {1, 1, 0, 2}), (Numbers{2, 1, 0, 1}));
  const auto raised = [](const Tensor& x) {
    return at(slice(x, 0, 0, 2), whole_numbers({0, 0, 1})).max(slice(x, 0, 2, 5));
  };
  EXPECT_EQ(slopes(raised, {3, 1, 3, 2, 4}), (Numbers{0.5, 0, 0.5, 0, 1}));
}

}  // namespace
}  // namespace samebits::detail

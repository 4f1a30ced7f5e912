// Integers against arithmetic in 128 bits, and conversions against MPFR.
#include "tests/support/integers.h"

#include <cstdint>
// MPFR declares its functions for intmax_t only after that.
#include <mpfr.h>

#include "graph/primitives.h"
#include "ops/integers.h"
#include "samebits/samebits.h"

namespace samebits::detail {
namespace {

__extension__ using Wide = __int128;

std::vector<Wide> wide_values(const Tensor& x) {
  return with_real_type(x.dtype(), [&]<class T>(T) {
    const std::vector<T> own = x.values<T>();
    return std::vector<Wide>(own.begin(), own.end());
  });
}

Wide wrapped(Wide number, DType dtype) {
  const Wide period = Wide{1} << (8 * size_of(dtype));
  number = ((number % period) + period) % period;
  return !is_unsigned(dtype) && number >= period / 2 ? number - period : number;
}

Wide rounded_down(Wide a, Wide b) { return (a / b) - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

TEST(Integers, WrapAndHaveDefinedCorners) {
  Random random(1);
  for (const DType dtype : std::span(kIntegerDTypes).first(8)) {
    const Tensor x = awkward_tensor(random, dtype, {3000});
    const Tensor y = awkward_tensor(random, dtype, {3000});
    const std::vector<Wide> xs = wide_values(x), ys = wide_values(y);
    const auto expect = [&](const Tensor& result, const std::function<Wide(Wide, Wide)>& exact) {
      const std::vector<Wide> actual = wide_values(result);
      for (std::size_t i = 0; i < actual.size(); ++i) {
        ASSERT_TRUE(actual[i] == wrapped(exact(xs[i], ys[i]), dtype))
            << primitive(result->op).name << " of " << to_string(dtype) << " "
            << static_cast<Index>(xs[i]) << " and " << static_cast<Index>(ys[i]);
      }
    };
    const Wide bits = 8 * Wide{size_of(dtype)};
    const auto power = [&](Wide count) {
      return Wide{1} << (count < 0 || count > bits ? bits : count);
    };
    const auto pattern = [&](Wide a) {
      return static_cast<std::uint64_t>(a < 0 ? a + power(bits) : a);
    };
    const auto product = [](Wide a, Wide b) {
      return static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b);
    };
    expect(x + y, std::plus());
    expect(x - y, std::minus());
    expect(x * y, product);
    expect(-x, [](Wide a, Wide) { return -a; });
    expect(abs(x), [](Wide a, Wide) { return a < 0 ? -a : a; });
    expect(sign(x), [](Wide a, Wide) { return std::clamp<Wide>(a, -1, 1); });
    expect(maximum(x, y), [](Wide a, Wide b) { return std::max(a, b); });
    expect(minimum(x, y), [](Wide a, Wide b) { return std::min(a, b); });
    expect(where(x, y, 7), [](Wide a, Wide b) { return a != 0 ? b : 7; });
    expect(less(x, y), std::less());
    expect(greater_equal(x, y), std::greater_equal());
    expect(not_equal(x, y), std::not_equal_to());
    expect(bitwise_and(x, y), std::bit_and());
    expect(bitwise_or(x, y), std::bit_or());
    expect(bitwise_xor(x, y), std::bit_xor());
    expect(invert(x), [](Wide a, Wide) { return -a - 1; });
    expect(left_shift(x, y), [&](Wide a, Wide b) { return product(a, power(b)); });
    expect(right_shift(x, y), [&](Wide a, Wide b) { return rounded_down(a, power(b)); });
    expect(floor_divide(x, y), [](Wide a, Wide b) { return b == 0 ? 0 : rounded_down(a, b); });
    expect(remainder(x, y),
           [](Wide a, Wide b) { return b == 0 ? 0 : a - (b * rounded_down(a, b)); });
    expect({Op::divide, {x, y}}, [](Wide a, Wide b) { return b == 0 ? -1 : a / b; });
    expect({Op::remainder, {x, y}}, [](Wide a, Wide b) { return b == 0 ? a : a % b; });
    expect({Op::count_ones, {x}}, [&](Wide a, Wide) { return std::popcount(pattern(a)); });
    expect({Op::leading_zeros, {x}},
           [&](Wide a, Wide) { return bits - std::bit_width(pattern(a)); });
  }
}

TEST(Integers, KeepAllTheirDigitsThroughRewrites) {
  const auto whole = [](std::int64_t number) { return Tensor(std::array{number}, {}); };
  constexpr std::int64_t kOdd = (std::int64_t{1} << 62) + 1;
  const auto formula = [&](const Tensor& n) {
    const Tensor quotient(Op::divide, {zeros_like(n), n - n});
    return (n * whole(kOdd)) + (whole(kOdd) + 2) + quotient;
  };
  for (const Rewrites rewrites : {Rewrites::none, Rewrites::exact, Rewrites::algebraic}) {
    EXPECT_EQ(compile(formula, {.rewrites = rewrites})(whole(-1)).values<std::int64_t>()[0], 1);
  }
  EXPECT_EQ(less(whole(kOdd), whole(kOdd + 1)).values(), Numbers{1});
  EXPECT_EQ(equal(whole(kOdd), 0x1p62).values(), Numbers{0});
  EXPECT_EQ(less(whole(kOdd), 0x1p63).values(), Numbers{1});
  EXPECT_EQ(less(whole(2), 2.5).values(), Numbers{1});
}

TEST(Integers, BecomeTheNearestFloats) {
  Random random(2);
  std::vector<std::uint64_t> words(4000);
  for (std::uint64_t& word : words) {
    // At a tie of either dtype and just beside it, where rounding twice would go wrong.
    const Index kept = random.below(2) == 0 ? 24 : 53;
    word = ((random.bits() >> (63 - kept)) | 1) << (63 - kept);
    word += random.below(3) - 1;
  }
  mpfr_t exact;
  mpfr_init2(exact, 64);
  for (const DType dtype : {DType::u64, DType::i64}) {
    const Tensor x = astype(Tensor(words, {std::ssize(words)}), dtype);
    const std::vector<float> singles = astype(x, DType::f32).values<float>();
    const Numbers doubles = astype(x, DType::f64).values();
    for (std::size_t i = 0; i < words.size(); ++i) {
      mpfr_set_uj(exact, words[i], MPFR_RNDN);
      if (dtype == DType::i64) mpfr_set_sj(exact, static_cast<Index>(words[i]), MPFR_RNDN);
      EXPECT_EQ(singles[i], mpfr_get_flt(exact, MPFR_RNDN));
      EXPECT_EQ(doubles[i], mpfr_get_d(exact, MPFR_RNDN));
    }
  }
  mpfr_clear(exact);
}

TEST(Integers, ComeFromFloatsWithoutTheFractionAndSaturate) {
  Random random(3);
  for (const DType from : kDTypes) {
    const Tensor x = awkward_tensor(random, from, {2000});
    const Numbers numbers = x.values();
    for (const DType to : kIntegerDTypes) {
      const Wide period = Wide{1} << (8 * size_of(to)), least = is_unsigned(to) ? 0 : -period / 2;
      std::vector<Wide> expected;
      for (const double number : numbers) {
        const Wide whole =
            std::isnan(number) ? 0 : static_cast<Wide>(std::clamp(number, -1e30, 1e30));
        expected.push_back(to == DType::boolean ? Wide{number != 0}
                                                : std::clamp(whole, least, least + period - 1));
      }
      EXPECT_TRUE(wide_values(astype(x, to)) == expected) << to_string(to);
    }
  }
}

TEST(Integers, SeeOneNaNThroughBitcast) {
  const std::vector<std::uint32_t> words = {0x3f800000, 0x80000000, 0xffc00000, 0x7f800123};
  const Tensor floats = bitcast(Tensor(words, {4}), DType::f32);
  EXPECT_EQ(floats.values()[0], 1);
  EXPECT_EQ(bitcast(floats, DType::u32).values<std::uint32_t>(),
            (std::vector<std::uint32_t>{0x3f800000, 0x80000000, 0x7fc00000, 0x7fc00000}));
}

// The expected values are Python's.
TEST(Remainder, OfFloatsHasTheSignOfTheDivisor) {
  const Tensor a = vector_of({7.5, -7.5, 7.5, 1, 6, -0.0, -1, 1});
  const Tensor b = vector_of({2, 2, -2, 0.1, -3, 5, kInfinity, 3});
  EXPECT_TRUE(same_bits(floor_divide(a, b).values(), {3, -4, -4, 9, -2, -0.0, -1, 0}));
  EXPECT_TRUE(same_bits(remainder(a, b).values(),
                        {1.5, 0.5, -0.5, 0.09999999999999995, -0.0, 0, kInfinity, 1}));
}

TEST(Integers, RefuseWhatWouldBeSilentlyWrong) {
  const Tensor bytes = variable({3}, DType::u8), flags = variable({3}, DType::boolean);
  const Tensor x = variable({3, 2}), i = variable({}, DType::i32);
  const std::vector<std::pair<std::function<void()>, std::string_view>> cases = {
      {[&] { bytes + 256; }, "add of u8 (3,): u8 cannot hold the number 256"},
      {[&] { bytes * 0.5; }, "multiply of u8 (3,): u8 cannot hold the number 0.5"},
      {[&] { bytes / bytes; },
       "divide of u8 (3,) and u8 (3,): it takes f64 or f32. Use floor_divide"},
      {[&] { cumsum(flags); }, "cumsum of bool (3,): it takes numbers"},
      {[&] { invert(x); }, "invert of f64 (3, 2): it takes integers"},
      {[&] { bitcast(x, DType::i32); },
       "bitcast of f64 (3, 2): the dtypes must be numbers of one size"},
      {[&] { (void)at(x, flags).set(1); }, "at.set of f64 (3, 2) and bool (3,): indices are"},
      {[&] { (void)at(x, i).add(x); },
       "at.add of f64 (3, 2) and i32 () and f64 (3, 2): the values do not"},
      {[&] { dynamic_slice(x, {i}, {1, 1}); },
       "dynamic_slice of f64 (3, 2) and i32 (): it needs a start"},
      {[&] { top_k(x, 3); }, "top_k of f64 (3, 2): the count is 3"},
      {[&] { sort(x, 2); }, "sort of f64 (3, 2): there is no axis 2"},
  };
  for (const auto& [action, start] : cases)
    EXPECT_EQ(error_of(action).substr(0, start.size()), start);
}

}  // namespace
}  // namespace samebits::detail

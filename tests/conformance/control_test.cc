// Loops and branches, beside the same steps written out one by one.
#include "ops/control.h"

#include "autodiff/derivatives.h"
#include "graph/primitives.h"
#include "runtime/function.h"
#include "tests/conformance/conformance.h"

namespace samebits::detail {
namespace {

Tensors unrolled_scan(const ListFunction& step, const Tensors& starts, const Tensors& rows,
                      Index length, bool reverse) {
  Tensors states = starts;
  std::vector<Tensors> stacked;
  for (Index done = 0; done < length; ++done) {
    const Index row = reverse ? length - 1 - done : done;
    Tensors arguments = states;
    for (const Tensor& all : rows) arguments.push_back(unstack(all)[row]);
    const Tensors next = step(arguments);
    std::copy_n(next.begin(), states.size(), states.begin());
    stacked.resize(next.size() - states.size(), Tensors(length));
    for (std::size_t k = 0; k < stacked.size(); ++k) stacked[k][row] = next[states.size() + k];
  }
  for (const Tensors& each : stacked) states.push_back(stack(each));
  return states;
}

// A program of nested loops and branches over matrices of one shape, with many updates of a row.
// The same seed gives the same program, as nodes or written out.
class RandomProgram {
 public:
  RandomProgram(std::uint64_t seed, bool unrolls) : seed_(seed), unrolls_(unrolls) {}

  [[nodiscard]] Tensors operator()(const Tensors& inputs) const {
    return block(seed_, inputs, 3, 0);
  }

 private:
  // NOLINTBEGIN(misc-no-recursion)
  [[nodiscard]] Tensors block(std::uint64_t seed, Tensors known, Index count, int depth) const {
    Random random(seed);
    for (int i = 0; i < 5; ++i) known = joined(known, grow(random, known, depth));
    return picked(random, known, count);
  }

  static Tensors picked(Random& random, const Tensors& known, Index count) {
    Tensors some(count);
    const Index all = std::ssize(known);
    for (Tensor& each : some) each = known[all - 1 - random.below(random.below(2) == 0 ? 3 : all)];
    return some;
  }

  Tensors grow(Random& random, const Tensors& known, int depth) const {
    const Tensors some = picked(random, known, 3);
    const Tensor& a = some[0];
    const Tensor& b = some[1];
    const std::uint64_t seed = random.bits();
    const Index row = random.below(a.shape()[0]);
    switch (random.below(depth < 2 ? 9 : 5)) {
      case 0:
        return {tanh(a) * b};
      case 1:
        return {a - mean(b, 0, true)};
      case 2:
        return {reshape(transpose(a), a.shape())};
      case 3:
      case 4: {
        const Tensor term = sin(slice(b, 0, 0, 1));
        const Tensor place = broadcast_to(reshape(index_vector({row}), {1, 1}), term.shape());
        return {{Op::scatter, {a, place, term}, {.axis = 0}}};
      }
      case 5:
      case 6:
        return branch(seed, known, less(sum(a), sum(b)), depth);
      default:
        return loop(seed, known, some, depth);
    }
  }

  [[nodiscard]] Tensors branch(std::uint64_t seed, const Tensors& known, const Tensor& index,
                               int depth) const {
    const std::array<ListFunction, 2> branches = {
        [&](const Tensors& given) { return block(seed, given, 2, depth + 1); },
        [&](const Tensors& given) { return Tensors(given.end() - 2, given.end()); }};
    if (!unrolls_) return make_switch(index, branches, known);
    Tensors results = branches[0](known);
    for (int k = 0; k < 2; ++k) results[k] = where(index, branches[1](known)[k], results[k]);
    return results;
  }

  [[nodiscard]] Tensors loop(std::uint64_t seed, const Tensors& known, const Tensors& some,
                             int depth) const {
    const auto length = static_cast<Index>(1 + (seed % 3));
    const auto step = [&](const Tensors& given) {
      return block(seed, joined(known, given), 3, depth + 1);
    };
    const Tensors rows = {slice(stack(some), 0, 0, length)};
    Tensors results = (unrolls_ ? unrolled_scan : make_scan)(step, {some[0], some[1]}, rows, length,
                                                             seed % 2 == 0);
    results[2] = mean(results[2], 0);
    return results;
  }
  // NOLINTEND(misc-no-recursion)

  std::uint64_t seed_;
  bool unrolls_;
};

Tensors random_matrices(std::uint64_t seed, Index rows) {
  Random random(seed);
  Tensors all(3);
  for (Tensor& each : all) each = random.tensor(DType::f64, {rows, 3});
  return all;
}

std::vector<Numbers> computed(const Tensors& outputs) {
  std::vector<Numbers> all;
  for (const Tensor& each : evaluate(outputs, user_passes(Rewrites::exact)))
    all.push_back(values_of(each));
  return all;
}

void expect_close(const Tensors& actual, const Tensors& expected) {
  const std::vector<Numbers> ours = computed(actual);
  const std::vector<Numbers> theirs = computed(expected);
  for (std::size_t k = 0; k < ours.size(); ++k) {
    for (std::size_t i = 0; i < ours[k].size(); ++i)
      ASSERT_NEAR(ours[k][i], theirs[k][i], 1e-10 * (1 + std::abs(theirs[k][i])));
  }
}

Tensor total_of_sines(const Tensors& tensors) {
  Tensor total = zeros({});
  for (const Tensor& each : tensors) total = total + sum(sin(each));
  return total;
}

TEST(Control, GivesTheBitsOfTheStepsWrittenOut) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    const Tensors inputs = random_matrices(seed, seed % 4 == 0 ? 600 : 4);
    const Tensors outputs = RandomProgram(seed, false)(inputs);
    const std::vector<Numbers> actual = computed(outputs);
    const std::vector<Numbers> expected = computed(RandomProgram(seed, true)(inputs));
    for (std::size_t k = 0; k < actual.size(); ++k) ASSERT_TRUE(same_bits(actual[k], expected[k]));
    if (seed < 20) expect_conformance(outputs);
  }
}

TEST(Control, HasTheDerivativesOfTheStepsWrittenOut) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    const Tensors inputs = random_matrices(seed, 2);
    const Tensors wrt = {inputs[0], inputs[2]};
    const auto derivatives = [&](bool unrolls) {
      const Tensors outputs = RandomProgram(seed, unrolls)(inputs);
      const Tensors first = pull_back({total_of_sines(outputs)}, {ones({})}, wrt);
      const Tensors forward = push_forward(outputs, wrt, {inputs[1], inputs[1]});
      const Tensors second = pull_back({total_of_sines(first)}, {ones({})}, wrt);
      const Tensors mixed = push_forward(first, wrt, {inputs[1], {}});
      return joined(joined(first, forward), joined(second, mixed));
    };
    const Tensors ours = derivatives(false);
    for (const Tensor& each : ours) ASSERT_FALSE(each->traced);
    expect_close(ours, derivatives(true));
  }
}

// Its steps are scalar code on every back end but the reference.
TEST(Control, ABodyOfAFewNumbersKeepsTheOrderOfItsSums) {
  Random random(1);
  for (Index count = 1; count <= 17; ++count) {
    const DType dtype = kDTypes[count % 2];
    const auto step = [&](const Tensors& given) {
      const Tensor x = given[0] * given[1];
      const Tensor row = reshape(x, {1, count});
      const Tensor turned = concatenate({slice(x, 0, 1, count), exp(slice(x, 0, 0, 1))});
      return Tensors{turned,
                     sum(x),
                     sum(-abs(x) * 0),
                     dot(x, turned),
                     max(x),
                     matmul(row, transpose(row)),
                     astype(x * 9, DType::i8)};
    };
    expect_conformance(make_scan(step, {random.tensor(dtype, {count})},
                                 {random.tensor(dtype, {9, count})}, 9, false));
  }
}

TEST(Control, LoopsForAsLongAsItsConditionHolds) {
  const auto halvings = [](double from) {
    return make_while([](const Tensors& x) { return Tensors{greater(x[0], 1)}; },
                      [](const Tensors& x) { return Tensors{x[0] / 2, x[1] + 1, x[0]}; },
                      {full({}, from), zeros({}), full({}, -1)});
  };
  EXPECT_EQ(computed(halvings(40)), (std::vector<Numbers>{{0.625}, {6}, {1.25}}));
  EXPECT_EQ(computed(halvings(20)), (std::vector<Numbers>{{0.625}, {5}, {1.25}}));
  EXPECT_EQ(computed(halvings(1)), (std::vector<Numbers>{{1}, {0}, {-1}}));
  expect_conformance(halvings(1e9));
}

TEST(Control, MovesAnIndexIntoRangeAndRunsOneBranch) {
  int calls = 0;
  const auto counted = [&](const Tensor& x) {
    ++calls;
    return x;
  };
  const std::array<ListFunction, 2> branches = {
      [&](const Tensors& x) { return Tensors{pure_callback(counted, x, {}, DType::f64)}; },
      [](const Tensors& x) { return Tensors{-x[0]}; }};
  const auto chosen = [&](double index) {
    return values_of(make_switch(full({}, index, DType::i32), branches, {full({}, 3)})[0])[0];
  };
  EXPECT_EQ(chosen(7), -3);
  EXPECT_EQ(calls, 0);
  EXPECT_EQ(chosen(-7), 3);
  EXPECT_EQ(calls, 1);
}

TEST(Control, KeepsOnlyTheStatesThatAGradientReads) {
  constexpr Index kSteps = 1000;
  const Tensor rate = placeholder(DType::f64, {});
  const Tensor wide = placeholder(DType::f64, {100});
  const auto step = [&](const Tensors& x) {
    return Tensors{sin(cos(exp(x[0] * rate))), (x[1] / 2) + x[0]};
  };
  const Tensor loss = total_of_sines(make_scan(step, {rate, wide}, {}, kSteps, false));
  const auto arena_of = [&](const Tensors& outputs) {
    return Function({rate, wide}, outputs, user_passes(Rewrites::exact)).program().arena_bytes;
  };
  EXPECT_LT(arena_of({loss}), 4000);
  EXPECT_LT(arena_of(pull_back({loss}, {ones({})}, {rate})), 4000 + (kSteps * 8));
}

TEST(Control, DiscardsTheInfiniteSlopeOfALastStateThatNothingReads) {
  const Tensor rows = vector_of({4, 9, 0});
  const auto step = [](const Tensors& x) { return Tensors{sqrt(x[1]), x[0]}; };
  const Tensor earlier = make_scan(step, {zeros({})}, {rows}, 3, false)[1];
  EXPECT_EQ(computed(pull_back({sum(earlier)}, {ones({})}, {rows}))[0], (Numbers{0.25, 1. / 6, 0}));
}

TEST(Conformance, ThreadsShareTheStepsOfAScanWithoutStates) {
  Random random(25);
  const Tensor weights = random.tensor(DType::f32, {40, 50});
  const Tensor blocks = random.tensor(DType::f32, {11, 30, 40});
  const ListFunction step = [&](const Tensors& row) {
    const Tensor product = tanh(matmul(row[0], weights));
    return Tensors{product, sum_along(product, 0)};
  };
  const Tensors looped = make_scan(step, {}, {blocks}, 11, false);
  const Tensors unrolled = unrolled_scan(step, {}, {blocks}, 11, false);
  expect_conformance(looped);
  const UsingContext threads({context().backend, 3});
  const Tensors in_scratch = evaluate(looped, {.borrows_memory = true});
  for (std::size_t i = 0; i < looped.size(); ++i)
    EXPECT_TRUE(same_bits(values_of(in_scratch[i]), values_of(unrolled[i])));
}

}  // namespace
}  // namespace samebits::detail

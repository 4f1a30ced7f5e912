// The state of the host process changes no bit either.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <numeric>
#include <thread>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "core/thread_pool.h"
#include "samebits/samebits.h"
#include "tests/support/support.h"

namespace samebits::detail {
namespace {

struct Example {
  Numbers x = Random(1).numbers(Index{3000} * 6);
  Numbers y = std::vector<double>(3000);

  Example() {
    Random random(2);
    for (double& label : y) label = static_cast<double>(random.below(3));
  }

  [[nodiscard]] Numbers fit_and_predict(int threads) const {
    const Scope scope({.threads = threads});
    const Model model = fit(x, y, {.objective = "multi:softprob", .max_iterations = 2});
    Numbers results = model.predict(x);
    const Compiled loss =
        compile([](const Tensor& w) { return sum(softplus(w) - (0.3 * w) + square(w)); });
    const Numbers lowest = minimize(loss, std::span(x).first(50), {.l1 = {0.1}}).x;
    results.insert(results.end(), lowest.begin(), lowest.end());
    const std::vector<float> tiny(40'000, 0x1.234p-75F);  // Their products are subnormal.
    for (const std::size_t count : {7, 1000, 18'000}) {
      results.push_back(dot(std::span(x).first(count), std::span(x).last(count)));
      results.push_back(std::bit_cast<std::uint32_t>(
          dot(std::span(tiny).first(2 * count), std::span(tiny).last(2 * count))));
    }
    const Numbers drawn = (normal({1}, {70}) + arange(0, 7, 0.1)).values();
    results.insert(results.end(), drawn.begin(), drawn.end());
    results.push_back(Objective("reg:logistic").transform(Numbers{-720})[0]);  // A subnormal.
    return results;
  }
};

bool flushes_to_zero() {
  const volatile double tiny = 1e-300;
  const volatile double product = tiny * 1e-10;
  return std::bit_cast<std::uint64_t>(static_cast<double>(product)) == 0;
}

void set_flush_to_zero() {
#ifdef __x86_64__
  _mm_setcsr(_mm_getcsr() | 0x8040U);
#else
  std::uint64_t control = 0;
  asm volatile("mrs %0, fpcr" : "=r"(control));
  asm volatile("msr fpcr, %0" : : "r"(control | (1U << 24U)));
#endif
}

TEST(Host, RoundingAndFlushToZeroAreOverriddenAndRestored) {
  const Example example;
  const Numbers expected = example.fit_and_predict(1);
  ASSERT_GT(expected.back(), 0);
  Numbers actual;
  std::thread([&] {
    std::fesetround(FE_UPWARD);
    set_flush_to_zero();
    actual = example.fit_and_predict(3);
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
    EXPECT_TRUE(flushes_to_zero());
  }).join();
  EXPECT_TRUE(same_bits(actual, expected));
}

TEST(Host, CallersOnSeveralThreadsShareThePool) {
  const Example example;
  std::vector<Numbers> results(4);
  {
    std::vector<std::jthread> callers;
    callers.reserve(results.size());
    for (Numbers& result : results)
      callers.emplace_back([&] { result = example.fit_and_predict(3); });
  }
  const Numbers expected = example.fit_and_predict(1);
  for (const Numbers& result : results) EXPECT_TRUE(same_bits(result, expected));
}

TEST(Host, EveryTaskRunsOnceAndNoWorkerIsUsedTwiceAtATime) {
  for (int round = 0; round < 300; ++round) {
    const int threads = 1 + (round % 7);
    std::vector<int> runs(round);
    std::vector<int> by_worker(threads);
    parallel_for(threads, round, [&](Index task, int worker) {
      ++runs[task];
      ++by_worker.at(worker);
    });
    EXPECT_EQ(runs, std::vector<int>(round, 1));
    EXPECT_EQ(std::accumulate(by_worker.begin(), by_worker.end(), 0), round);
  }
}

// Emulators and ThreadSanitizer cannot start threads after a fork, so their runs leave this out.
TEST(Fork, TheChildHasAPoolOfItsOwn) {
  const Example example;
  const Numbers expected = example.fit_and_predict(3);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    // Each of the two tasks waits for the other, so this returns only if two threads run them.
    std::atomic<int> arrived = 0;
    parallel_for(2, 2, [&](Index /*task*/, int /*worker*/) {
      for (++arrived; arrived < 2;) std::this_thread::yield();
    });
    _exit(same_bits(example.fit_and_predict(3), expected) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace samebits::detail

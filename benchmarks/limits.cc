// Prints, as JSON, the machine's peak FMAs per second in f64 and f32, and bytes read per second.
//
// Usage: limits_benchmark THREADS
#include <algorithm>
#include <array>
#include <thread>

#include "benchmarks/native.h"
#include "benchmarks/serve.h"

namespace {

using namespace samebits::benchmarks;

// Each thread does work(its number). Noise only slows it, so the least time is the truest.
template <class Work>
double least_seconds(int threads, Work work) {
  constexpr int kTrials = 12;
  std::array<double, kTrials> trials{};
  for (double& seconds : trials) {
    seconds = seconds_of([&] {
      std::vector<std::jthread> team(threads);
      for (int i = 0; i < threads; ++i) {
        team[i] = std::jthread([&, i] { [[maybe_unused]] const volatile double kept = work(i); });
      }
    });
  }
  return std::ranges::min(trials);
}

template <class Vector, std::size_t kCount>
double total_of(const std::array<Vector, kCount>& vectors) {
  Vector total{};
  for (const Vector& each : vectors) total += each;
  double result = 0;
  for (std::size_t i = 0; i < sizeof(total) / sizeof(total[0]); ++i) result += total[i];
  return result;
}

template <class Vector, class T>
double fmas_per_second(int threads) {
  // Enough to hide a latency of 4 on every pipe, and few enough to stay in registers.
  constexpr int kChains = sizeof(Vector) == 32 ? 12 : 24;
  constexpr int kSteps = 8'000'000;
  const double seconds = least_seconds(threads, [](int) {
    const volatile T unknown = 0.75;
    const Vector factor = Vector{} + unknown;
    std::array<Vector, kChains> chains{};
    for (int i = 0; i < kChains; ++i) chains[i] += static_cast<T>(i);
    for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 24
      for (Vector& chain : chains) chain = (chain * factor) + factor;
    }
    return total_of(chains);
  });
  constexpr std::size_t kLanes = sizeof(Vector) / sizeof(T);
  return 1.0 * threads * kSteps * kChains * kLanes / seconds;
}

// Each thread reads its part as kStreams sequences at once.
template <std::size_t kStreams>
double bytes_per_second(int threads, const std::vector<Doubles>& memory) {
  const std::size_t length = memory.size() / threads / kStreams;
  const double seconds = least_seconds(threads, [&](int thread) {
    const Doubles* part = &memory[thread * kStreams * length];
    std::array<Doubles, kStreams> sums{};
    for (std::size_t i = 0; i < length; ++i) {
      for (std::size_t stream = 0; stream < kStreams; ++stream) {
        sums[stream] += part[(stream * length) + i];
      }
    }
    return total_of(sums);
  });
  return 1.0 * threads * kStreams * length * kVectorBytes / seconds;
}

void print_limits(const std::vector<std::string>& arguments) {
  const int threads = std::stoi(arguments.at(1));
  // Far more than a cache, and no power of two, which would put all streams in one cache set.
  constexpr std::size_t kBytes = 1'000'000'000;
  const std::vector<Doubles> memory(kBytes / kVectorBytes, Doubles{} + 1);
  std::cout << R"({"f64": )" << fmas_per_second<Doubles, double>(threads) << R"(, "f32": )"
            << fmas_per_second<Floats, float>(threads) << R"(, "bytes": )"
            << std::max({bytes_per_second<1>(threads, memory), bytes_per_second<4>(threads, memory),
                         bytes_per_second<8>(threads, memory)})
            << "}\n";
}

}  // namespace

int main(int argc, char** argv) { return run(print_limits, argc, argv); }

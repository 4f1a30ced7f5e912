// Times `dot` on spans beside OpenBLAS, on the same arrays, in turns.
//
// Usage: dot_benchmark DTYPE THREADS COUNT...
// For each count it prints a line of JSON with the seconds per call of each, round by round.
#include <fmt/format.h>
#include <samebits/samebits.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "benchmarks/serve.h"

// Debian's cblas.h may be another library's.
extern "C" {
double cblas_ddot(int count, const double* x, int x_step, const double* y, int y_step);
float cblas_sdot(int count, const float* x, int x_step, const float* y, int y_step);
void openblas_set_num_threads(int threads);
}

namespace {

constexpr int kRounds = 15;

double peer(std::span<const double> x, std::span<const double> y) {
  return cblas_ddot(static_cast<int>(x.size()), x.data(), 1, y.data(), 1);
}
float peer(std::span<const float> x, std::span<const float> y) {
  return cblas_sdot(static_cast<int>(x.size()), x.data(), 1, y.data(), 1);
}

// The median of some batches, after the other library's threads have stopped spinning.
template <class Dot>
double seconds_per_call(std::size_t count, Dot dot) {
  std::this_thread::sleep_for(std::chrono::milliseconds(count > 10'000 ? 150 : 2));
  const std::size_t calls = std::max<std::size_t>(1, 4'000'000 / count);
  std::vector<double> seconds(count > 10'000'000 ? 3 : 21);
  for (double& each : seconds) {
    const auto before = std::chrono::steady_clock::now();
    for (std::size_t i = 0; i < calls; ++i) dot();
    each = std::chrono::duration<double>(std::chrono::steady_clock::now() - before).count();
  }
  std::ranges::sort(seconds);
  return seconds[seconds.size() / 2] / static_cast<double>(calls);
}

template <class T>
void compare(std::size_t count) {
  std::vector<T> x(count);
  std::vector<T> y(count);
  for (std::size_t i = 0; i < count; ++i) {
    x[i] = static_cast<T>(i % 7) - 3;
    y[i] = static_cast<T>(i % 5) - 2;
  }
  if (samebits::dot(x, y) != peer(x, y) && sizeof(T) == 8)
    throw std::runtime_error("the results differ");
  std::vector<double> ours;
  std::vector<double> theirs;
  for (int round = 0; round < kRounds; ++round) {
    ours.push_back(seconds_per_call(count, [&] { return samebits::dot(x, y); }));
    theirs.push_back(seconds_per_call(count, [&] { return peer(x, y); }));
  }
  fmt::print("{{\"samebits\": [{}], \"OpenBLAS\": [{}]}}\n", fmt::join(ours, ", "),
             fmt::join(theirs, ", "));
}

void time_dots(const std::vector<std::string>& arguments) {
  const int threads = std::stoi(arguments.at(2));
  const samebits::Scope scope({.threads = threads});
  openblas_set_num_threads(threads);
  for (const std::string& count : std::span(arguments).subspan(3)) {
    (arguments[1] == "f32" ? compare<float> : compare<double>)(std::stoul(count));
  }
}

}  // namespace

int main(int argc, char** argv) { return samebits::benchmarks::run(time_dots, argc, argv); }

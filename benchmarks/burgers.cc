// Times the loss and gradient of a physics-informed network, written with public operations alone.
//
// Usage: burgers_benchmark evaluation|iteration|counts POINTS EDGE PARAMETERS DTYPE THREADS DEVICE
// The files hold raw doubles: rows of (x, t), rows of (x, t, u), and the network's parameters.
#include <samebits/samebits.h>

#include <filesystem>
#include <fstream>
#include <numbers>

#include "backends/gpu/device.h"
#include "benchmarks/serve.h"
#include "runtime/context.h"

namespace {

using namespace samebits;

Tensor read(const std::string& path, const Shape& shape, DType dtype) {
  std::vector<double> values(std::filesystem::file_size(path) / sizeof(double));
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(values.data()), std::ssize(values) * 8);
  return eval(reshape(constant(values, {std::ssize(values)}, dtype), shape));
}

Tensor loss(const Tensor& parameters, const Tensor& points, const Tensor& edge) {
  std::vector<Layer> layers(8, {20, Activation::tanh});
  layers.push_back({1});
  const Network network(2, layers);
  const auto u = [&](const Tensor& x, const Tensor& t) {
    return network(parameters, concatenate({x, t}, 1));
  };
  const Tensor x = slice(points, 1, 0, 1);
  const Tensor t = slice(points, 1, 1, 2);
  const Tensor one = ones_like(x);
  const auto with_slope = [&](const Tensor& at) {
    return jvp([&](const Tensor& s) { return u(s, t); }, at, one);
  };
  const auto [values, slopes] = jvp(with_slope, {x}, {one});
  const Tensor u_t = jvp([&](const Tensor& s) { return u(x, s); }, t, one).second;
  const Tensor residual = u_t + (values[0] * values[1]) - (0.01 / std::numbers::pi * slopes[1]);
  const Tensors known = split(edge, 3, 1);
  return mean(square(residual)) + mean(square(u(known[0], known[1]) - known[2]));
}

// Prints the mean seconds of an L-BFGS iteration, after as many as fill its history.
template <class T>
void time_iteration(const Compiled& function, const Tensor& parameters) {
  constexpr std::int64_t kHistory = 50;
  std::vector<std::chrono::steady_clock::time_point> ends;
  const auto note_time = [&](const Progress& at) {
    if (at.iteration >= kHistory) ends.push_back(std::chrono::steady_clock::now());
    return true;
  };
  minimize(function, parameters.values<T>(),
           {.history = kHistory, .max_iterations = 2 * kHistory, .progress = note_time});
  const std::chrono::duration<double> seconds = ends.at(ends.size() - 1) - ends.at(0);
  std::cout << seconds.count() / static_cast<double>(ends.size() - 1) << '\n';
}

// Prints what a GPU is given: the launches of an evaluation, and then the launches, uploads and
// downloads of an L-BFGS iteration besides, and its evaluations, in the mean.
void count_work(const TensorFunction& function, const Tensor& parameters) {
  constexpr std::int64_t kIterations = 10;
  auto& device = dynamic_cast<detail::gpu::Device&>(*detail::context().backend->memory());
  const auto traffic_of = [&](const auto& work) {
    const detail::gpu::Traffic before = device.traffic();
    work();
    return device.traffic() - before;
  };
  const Compiled alone = compile(function), both = compile(value_and_grad(function));
  both({parameters});
  const std::int64_t launches = traffic_of([&] { both({parameters}); }).launches;
  std::int64_t evaluations = 0;
  const auto run = [&](std::int64_t iterations) {
    return traffic_of([&] {
      const MinimizeOptions options{.history = 50, .max_iterations = iterations};
      evaluations = minimize(alone, parameters.values(), options).evaluations - evaluations;
    });
  };
  run(2);
  evaluations = 0;
  const detail::gpu::Traffic early = run(2), more = run(2 + kIterations) - early;
  std::cout << launches;
  for (const std::int64_t count :
       {more.launches - (evaluations * launches), more.uploads, more.downloads})
    std::cout << ' ' << static_cast<double>(count) / kIterations;
  std::cout << ' ' << static_cast<double>(evaluations) / kIterations << '\n';
}

void time_loss(const std::vector<std::string>& arguments) {
  const DType dtype = arguments.at(5) == "f32" ? DType::f32 : DType::f64;
  const Scope scope({.threads = std::stoi(arguments.at(6)), .device = arguments.at(7)});
  const Tensor points = read(arguments[2], {-1, 2}, dtype);
  const Tensor edge = read(arguments[3], {-1, 3}, dtype);
  const Tensor parameters = read(arguments[4], {-1}, dtype);
  const auto of_parameters = [&](const Tensor& p) { return loss(p, points, edge); };
  if (arguments[1] == "counts") return count_work(of_parameters, parameters);
  if (arguments[1] == "iteration") {
    return (dtype == DType::f32 ? time_iteration<float>
                                : time_iteration<double>)(compile(of_parameters), parameters);
  }
  const Compiled both = compile(value_and_grad(of_parameters));
  Tensors last;
  double value = 0;
  benchmarks::serve(
      [&] {
        last = both({parameters});
        value = last[0].values()[0];  // This waits for a GPU.
      },
      [&] { return benchmarks::Figures{value, squared_norm(last[1]).values()[0]}; });
}

}  // namespace

int main(int argc, char** argv) { return samebits::benchmarks::run(time_loss, argc, argv); }

// Times the loss and gradient of a physics-informed network, written with public operations alone.
//
// Usage: burgers_benchmark POINTS EDGE PARAMETERS DTYPE THREADS
// The files hold raw doubles: rows of (x, t), rows of (x, t, u), and the network's parameters.
#include <samebits/samebits.h>

#include <filesystem>
#include <fstream>
#include <numbers>

#include "benchmarks/serve.h"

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

void time_loss(const std::vector<std::string>& arguments) {
  const DType dtype = arguments.at(4) == "f32" ? DType::f32 : DType::f64;
  const Scope scope({.threads = std::stoi(arguments.at(5))});
  const Tensor points = read(arguments[1], {-1, 2}, dtype);
  const Tensor edge = read(arguments[2], {-1, 3}, dtype);
  const Tensor parameters = read(arguments[3], {-1}, dtype);
  const Compiled both =
      compile(value_and_grad([&](const Tensor& p) { return loss(p, points, edge); }));
  Tensors last;
  benchmarks::serve(
      [&] { last = both({parameters}); },
      [&] { return benchmarks::Figures{last[0].values()[0], squared_norm(last[1]).values()[0]}; });
}

}  // namespace

int main(int argc, char** argv) { return samebits::benchmarks::run(time_loss, argc, argv); }

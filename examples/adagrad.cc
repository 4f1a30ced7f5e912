// A step of Adagrad on a least-squares loss. It writes the step's graph before and after its
// rewrites, which `dot -Tsvg -O adagrad-*.dot` draws.
#include <samebits/samebits.h>

#include <fstream>
#include <iostream>

namespace {

namespace sb = samebits;
using sb::Tensor;

void run() {
  const Tensor x = eval(sb::normal({1}, {1000, 3}));
  const Tensor y = eval(matmul(x, sb::constant({1, -2, 3}, {3, 1})));
  const auto loss = [&](const Tensor& weights) { return mean(square(matmul(x, weights) - y)); };
  const auto step = [&](const Tensor& weights, const Tensor& squares) {
    const Tensor gradient = sb::grad(loss)(weights);
    const Tensor total = squares + square(gradient);
    return std::pair(weights - (0.5 / sqrt(total + 1e-8) * gradient), total);
  };

  sb::Tensors state = {sb::zeros({3, 1}), sb::zeros({3, 1})};
  const sb::Compiled compiled = sb::compile(step);
  std::ofstream("adagrad-before.dot")
      << sb::compile(step, {.rewrites = sb::Rewrites::none}).to_dot(state);
  std::ofstream("adagrad-after.dot") << compiled.to_dot(state);
  std::cout << to_string(compiled.report(state));

  for (int i = 0; i < 500; ++i) state = compiled(state);
  std::cout << "weights";
  for (const double weight : state[0].values()) std::cout << ' ' << weight;
  std::cout << '\n';
}

}  // namespace

int main() {
  try {
    run();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

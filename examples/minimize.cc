// Minimises a callback within bounds, and then trains a network on a loss of its own.
#include <samebits/samebits.h>

#include <iostream>
#include <vector>

namespace sb = samebits;

namespace {

double rosenbrock(std::span<const double> x, std::span<double> gradient) {
  const double valley = x[1] - (x[0] * x[0]);
  gradient[0] = (-400 * x[0] * valley) - (2 * (1 - x[0]));
  gradient[1] = 200 * valley;
  return (100 * valley * valley) + ((1 - x[0]) * (1 - x[0]));
}

void minimise_within_bounds() {
  const std::vector start = {-1.2, 1.0};
  std::cout << sb::check_gradient(rosenbrock, start).message << '\n';
  const auto result = sb::minimize(rosenbrock, start, {.upper = {0.5}});
  std::cout << to_string(result.status) << " at " << result.x[0] << ", " << result.x[1] << '\n';
}

void train_a_network() {
  std::vector<double> points(200);
  for (std::size_t i = 0; i < points.size(); ++i) points[i] = 1000 + static_cast<double>(i);
  const sb::Tensor x(points, {200, 1});
  const sb::Tensor y = sqrt(x - 990.0);

  const sb::Network network(1, {{8, sb::Activation::tanh}, {1}});
  const auto row_loss = [&](const sb::Tensor& output) { return square(output / y - 1.0); };
  const sb::Compiled loss = sb::compile(
      [&](const sb::Tensor& parameters) { return sum(row_loss(network(parameters, x))) / 200.0; });
  const auto result =
      sb::minimize(loss, network.initial_parameters(x),
                   {.max_iterations = 200,
                    .preconditioner = sb::Preconditioner::automatic(network, x, row_loss)});
  std::cout << "mean squared relative error " << result.value << '\n';
}

}  // namespace

int main() {
  try {
    minimise_within_bounds();
    train_a_network();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

// A small convolutional network learns to tell four shapes apart, wherever they lie in a noisy
// image.
#include <samebits/samebits.h>

#include <array>
#include <iostream>

namespace {

namespace sb = samebits;
using sb::Tensor;

constexpr std::int64_t kSide = 12;
constexpr std::int64_t kClasses = 4;
constexpr std::int64_t kFilters = 8;

struct Images {
  Tensor pixels, classes;
};

// Strokes across, down, and along the two diagonals.
Images draw_images(std::uint64_t seed, std::int64_t count) {
  const auto whole_below = [&](std::uint64_t stream, double limit) {
    return floor(limit * sb::uniform({seed, stream}, {count, 1, 1, 1}));
  };
  const Tensor classes = astype(reshape(whole_below(0, kClasses), {count}), sb::DType::i64);
  const Tensor row = reshape(sb::arange(kSide), {kSide, 1, 1}) - (2 + whole_below(1, kSide - 4));
  const Tensor column = reshape(sb::arange(kSide), {kSide, 1}) - (2 + whole_below(2, kSide - 4));
  const auto by_class = [&](std::vector<double> values) {
    return take(sb::constant(std::move(values), {kClasses, 1, 1, 1}), classes);
  };
  const Tensor on_line =
      equal((by_class({1, 0, 1, 1}) * row) + (by_class({0, 1, 1, -1}) * column), 0);
  const Tensor stroke = on_line * less_equal(maximum(abs(row), abs(column)), 2);
  return {eval(stroke + (0.2 * sb::normal({seed, 3}, stroke.shape()))), eval(classes)};
}

const std::array<sb::Shape, 4> kShapes = {
    {{3, 3, 1, kFilters}, {kFilters}, {kFilters, kClasses}, {kClasses}}};

Tensor margins(const Tensor& parameters, const Tensor& pixels) {
  sb::Tensors weights;
  for (std::int64_t start = 0; const sb::Shape& shape : kShapes) {
    const std::int64_t stop = start + sb::zeros(shape).size();
    weights.push_back(reshape(slice(parameters, 0, start, stop), shape));
    start = stop;
  }
  const Tensor features =
      tanh(conv(pixels, weights[0], {.padding = sb::Padding::same}) + weights[1]);
  return matmul(mean(max_pool(features, {4}), {1, 2}), weights[2]) + weights[3];
}

void run() {
  const Images training = draw_images(1, 600);
  const sb::Compiled loss = sb::compile([&](const Tensor& parameters) {
    const Tensor z = margins(parameters, training.pixels);
    return mean(logsumexp(z, 1) - batch_dot(z, one_hot(training.classes, kClasses))) +
           (1e-4 * squared_norm(parameters));
  });
  std::int64_t count = 0;
  for (const sb::Shape& shape : kShapes) count += sb::zeros(shape).size();
  const auto result =
      sb::minimize(loss, (0.3 * sb::normal({2}, {count})).values(), {.max_iterations = 60});

  const Images unseen = draw_images(3, 1000);
  const Tensor guesses = argmax(margins(Tensor(result.x, {count}), unseen.pixels), 1);
  const Tensor right =
      equal(astype(guesses, sb::DType::f64), astype(unseen.classes, sb::DType::f64));
  std::cout << "loss " << result.value << ", accuracy on new images " << mean(right).values()[0]
            << '\n';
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

#include "math/random.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "core/interruption.h"
#include "ops/ops.h"

namespace samebits {

using namespace detail;

namespace {

// Draws `first`, `first + step` and so on, in f64, each cut to a multiple of `grain`.
Tensor fractions(const RandomKey& key, const Shape& shape, Index first = 0, Index step = 1,
                 double grain = 0x1p-53) {
  const Buffer buffer = allocate_host(zeros(shape).bytes());
  Index index = first;
  for (double& value : std::span(buffer.as<double>(), element_count(shape))) {
    value = std::floor(random_uniform(key.seed, key.stream, index) / grain) * grain;
    index += step;
    if ((index & 0xfffe) == 0) stop_if_interrupted();
  }
  return frozen(buffer, DType::f64, shape);
}

Index draw_below(const RandomKey& key, Index index, Index limit) {
  const double fraction = random_uniform(key.seed, key.stream, index);
  return std::min(limit - 1, static_cast<Index>(fraction * static_cast<double>(limit)));
}

}  // namespace

Tensor uniform(const RandomKey& key, const Shape& shape, DType dtype) {
  return operation("uniform", {}, [&] {
    demand(is_float(dtype), "it gives f64 or f32");
    return astype(fractions(key, shape, 0, 1, epsilon(dtype) / 2), dtype);
  });
}

// Box and Muller's method.
Tensor normal(const RandomKey& key, const Shape& shape, DType dtype) {
  return operation("normal", {}, [&] {
    demand(is_float(dtype), "it gives f64 or f32");
    const Tensor radius = sqrt(-2 * log(1 - fractions(key, shape, 0, 2)));
    return astype(radius * cos(2 * std::numbers::pi * fractions(key, shape, 1, 2)), dtype);
  });
}

Tensor bernoulli(const RandomKey& key, const Term& probability, const Shape& shape, DType dtype) {
  return operation("bernoulli", tensors_among({probability}), [&] {
    const auto* const number = std::get_if<double>(&probability.value());
    demand(number == nullptr || (*number >= 0 && *number <= 1), "a probability is from 0 to 1");
    const Tensor limit =
        broadcast_to(astype(as_tensor(probability, DType::f64), DType::f64), shape);
    return astype(less(fractions(key, shape), limit), dtype);
  });
}

Tensor choice(const RandomKey& key, const Tensor& x, Index count, bool replace) {
  return operation("choice", {x}, [&] {
    const Index rows = x.shape()[checked_axis(0, x.rank())];
    const bool enough = count <= rows || (replace && rows > 0);
    demand(fault_of({count}).empty() && enough,
           "it cannot give " + std::to_string(count) + " rows");
    std::vector<Index> drawn(replace ? count : rows);
    std::iota(drawn.begin(), drawn.end(), 0);
    for (Index i = 0; i < count; ++i) {
      if (replace) {
        drawn[i] = draw_below(key, i, rows);
      } else {
        std::swap(drawn[i], drawn[i + draw_below(key, i, rows - i)]);  // Fisher and Yates.
      }
    }
    drawn.resize(count);
    return take(x, drawn);
  });
}

}  // namespace samebits

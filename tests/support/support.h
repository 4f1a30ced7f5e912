#pragma once

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "ops/ops.h"
#include "runtime/context.h"
#include "runtime/values.h"

namespace samebits::detail {

using Numbers = std::vector<double>;

inline constexpr std::array kDTypes = {DType::f64, DType::f32};

/// Seeded. It uses the engine's bits alone, since distributions differ between libraries.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  Index below(Index count) { return static_cast<Index>(bits() % count); }

  double uniform(double low, double high) {
    return low + ((high - low) * std::ldexp(static_cast<double>(bits() >> 11U), -53));
  }

  Numbers numbers(Index count, double low = -1, double high = 1) {
    Numbers values(count);
    for (double& value : values) value = uniform(low, high);
    return values;
  }

  Tensor tensor(DType dtype, const Shape& shape, int row_axis = kNoAxis) {
    return from_values(numbers(element_count(shape)), dtype, shape, row_axis);
  }

 private:
  std::mt19937_64 engine_;
};

inline Tensor vector_of(const Numbers& values, DType dtype = DType::f64) {
  return from_values(values, dtype, {std::ssize(values)}, 0);
}

inline testing::AssertionResult same_bits(const Numbers& actual, const Numbers& expected) {
  if (actual.size() != expected.size()) return testing::AssertionFailure() << "the sizes differ";
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (std::bit_cast<std::uint64_t>(actual[i]) != std::bit_cast<std::uint64_t>(expected[i])) {
      return testing::AssertionFailure()
             << "element " << i << " is " << actual[i] << ", not " << expected[i];
    }
  }
  return testing::AssertionSuccess();
}

/// The message of the `Error` that `action` throws, or nothing.
template <class Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

}  // namespace samebits::detail

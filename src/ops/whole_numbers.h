// What a graph shows about floats that stand for integers, as those of Python's `i + 1` do.
#pragma once

#include "graph/tensor.h"

namespace samebits::detail {

/// What it holds, for any values of its integers and as long as nothing overflows.
enum class Numbers : std::uint8_t {
  whole,
  quotients,  ///< Of whole numbers.
  any,        ///< It reads floats of which nothing is known.
  fractions,  ///< It reads a constant that is not whole.
};

/// How it compares in size with the integers that it reads.
enum class Growth : std::uint8_t {
  bounded,   ///< It reads none.
  counting,  ///< One of them, plus constants.
  summing,
  multiplying,
};

struct WholeNumbers {
  Numbers numbers = Numbers::whole;
  Growth growth = Growth::bounded;
  /// Steps on the way whose lost digits might not show in the size of the result.
  Tensors hidden_steps{};
};

/// Of a result of a function of these arguments.
WholeNumbers whole_numbers_in(const Tensor& x, const Tensors& arguments);

}  // namespace samebits::detail

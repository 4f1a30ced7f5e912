// The members of Tensor that need a back end.
#include <algorithm>

#include "core/error.h"
#include "core/float_mode.h"
#include "runtime/values.h"

namespace samebits {

using namespace detail;

namespace {

Tensor copy_in(std::span<const double> values, DType dtype, const Shape& shape) {
  double count = 1;  // A double cannot wrap around.
  for (const Index extent : shape) count *= extent < 0 ? kNaN : static_cast<double>(extent);
  if (count != static_cast<double>(values.size())) {
    fail("Tensor: {} values do not fill the shape {}", values.size(), shape_text(shape));
  }
  // A long first axis is taken for rows of data, and passes over it are tiled. No bit depends on
  // it.
  const bool tall = !shape.empty() && shape[0] > 2 * kLeaf;
  return from_values(values, dtype, shape, tall ? 0 : kNoAxis);
}

std::vector<double> widened(std::span<const float> values) {
  const DefaultFloatMode mode;
  return {values.begin(), values.end()};
}

}  // namespace

Tensor::Tensor(std::span<const double> values, const Shape& shape)
    : Tensor(copy_in(values, DType::f64, shape)) {}

Tensor::Tensor(std::span<const float> values, const Shape& shape)
    : Tensor(copy_in(widened(values), DType::f32, shape)) {}

std::vector<double> Tensor::values() const {
  if (is_traced(*this)) fail("a tensor that is being traced has no values");
  return values_of(*this);
}

}  // namespace samebits

#include "optim/direction.h"

#include <algorithm>
#include <cmath>

#include "ops/ops.h"

namespace samebits::detail {

double FirstStep::scale(double gradient_norm, double unit) const {
  const auto or_any = [](double limit) { return limit > 0 ? limit : kInfinity; };
  return std::min(or_any(improvement * unit) / gradient_norm,
                  or_any(length) / std::sqrt(gradient_norm));
}

double unit_for(double size, DType dtype) {
  const int limit = dtype == DType::f64 ? 1022 : 126;
  return std::ldexp(1.0, -std::clamp(std::ilogb(size), -limit, limit));
}

bool suits_unit(double drift, DType dtype) {
  // Two thirds of the exponent range, for a square. Only a wild problem drifts out of it.
  const double room = dtype == DType::f64 ? 0x1p680 : 0x1p84;
  return drift > 1 / room && drift < room;
}

CachedFunction compile_differences(VectorSpace space, const Tensor& unit, bool projected) {
  Tensors given(5);
  std::ranges::generate(given, [&] { return space.argument(); });
  const Tensor step = given[0] - given[1];
  const Tensor change = (given[2] - given[3]) * unit;
  return compile_step(given,
                      {step, projected ? where(step, change, 0.0) : change, given[4] * unit});
}

CachedFunction compile_rescale(VectorSpace space, const Tensor& unit) {
  const Tensor vector = space.argument();
  return compile_step({vector}, {vector * unit});
}

bool is_usable_pair(double curvature, double norm, double slope, DType dtype) {
  return curvature > epsilon(dtype) * std::abs(slope) && norm > 0 && std::isnormal(curvature) &&
         std::isnormal(curvature / norm);
}

}  // namespace samebits::detail

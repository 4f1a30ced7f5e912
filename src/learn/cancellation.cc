#include "learn/cancellation.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "ops/ops.h"
#include "runtime/context.h"
#include "runtime/values.h"

namespace samebits::detail {

void check_cancellation(const Fit& fit) {
  constexpr double kTolerableNoise = 1e-4;
  const Problem& problem = fit.problem;
  const std::vector<double> weights = values_of(fit.layer.weights),
                            spread = values_of(fit.moments.spread);
  std::vector<double> offsets = values_of(fit.moments.mean);
  double signal = 0;
  for (std::size_t j = 0; j < offsets.size(); ++j) {
    double size = 0;
    for (std::size_t i = j; i < weights.size(); i += offsets.size())
      size = std::max(size, std::abs(weights[i]));
    offsets[j] = size * std::abs(offsets[j]);
    signal += size * spread[j];
  }
  const auto largest = std::ranges::max_element(offsets);
  const DType dtype = problem.dtype();
  const double noise = *largest * epsilon(dtype);
  if (noise > kTolerableNoise * signal / 100) {
    // The columns may cancel each other too, and leave the margins far less spread than that.
    const Tensor margin = fit.layer(problem.x);
    const Tensor level = evaluate({dot_along(problem.weight, margin, 0) / problem.total_weight})[0];
    const Tensor squares =
        dot_along(problem.weight, square(margin - level), 0) / problem.total_weight;
    signal = std::min(signal, 10 * values_of(sqrt(max(squares)))[0]);
  }
  if (noise > kTolerableNoise * signal) {
    warn(fmt::format(
        "column {} is so far from zero, beside its spread, that predictions in {} keep "
        "few digits; subtract a constant from it",
        quote(feature_names(fit.data.columns)[largest - offsets.begin()]), to_string(dtype)));
  }
}

}  // namespace samebits::detail

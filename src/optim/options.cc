#include "optim/options.h"

#include "core/error.h"

namespace samebits::detail {

void check_limits(const OptimiserOptions& options, const std::array<std::string_view, 4>& names) {
  constexpr int kLongestHistory = 1000;
  require(options.history >= 1 && options.history <= kLongestHistory, names[0], options.history,
          fmt::format("from 1 to {}", kLongestHistory));
  require(options.tolerance >= 0 && options.tolerance < 1, names[1], options.tolerance,
          "0 or more, and below 1");
  require(options.max_iterations >= 0, names[2], options.max_iterations, "0 or more");
  require(options.max_evaluations >= 1, names[3], options.max_evaluations, "1 or more");
}

}  // namespace samebits::detail

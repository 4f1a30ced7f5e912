#include "samebits/types.h"

#include <array>

namespace samebits {

std::string_view to_string(DType dtype) { return dtype == DType::f64 ? "f64" : "f32"; }

std::string_view to_string(Status status) {
  static constexpr std::array<std::string_view, 6> kNames = {
      "converged", "max_iterations", "max_evaluations", "stalled", "not_finite", "stopped"};
  return kNames.at(static_cast<std::size_t>(status));
}

}  // namespace samebits

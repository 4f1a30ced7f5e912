#include "samebits/types.h"

#include <array>

namespace samebits {

std::string_view to_string(DType dtype) {
  static constexpr std::array<std::string_view, 13> kNames = {
      "f64", "f32", "i64", "i32", "complex128", "complex64", "i16",
      "i8",  "u64", "u32", "u16", "u8",         "bool"};
  return kNames.at(static_cast<std::size_t>(dtype));
}

std::string_view to_string(Status status) {
  static constexpr std::array<std::string_view, 6> kNames = {
      "converged", "max_iterations", "max_evaluations", "stalled", "not_finite", "stopped"};
  return kNames.at(static_cast<std::size_t>(status));
}

std::string_view to_string(Update update) {
  static constexpr std::array<std::string_view, 3> kNames = {"lbfgs", "ssbfgs", "ssbroyden"};
  return kNames.at(static_cast<std::size_t>(update));
}

}  // namespace samebits

#include "graph/mistakes.h"

#include <fmt/core.h>

namespace samebits::detail {

std::string type_text(const Tensor& tensor) {
  if (!tensor) return "an empty handle";
  return fmt::format("{} {}", to_string(tensor.dtype()), shape_text(tensor.shape()));
}

void reject(std::string_view name, const Tensors& operands, std::string_view cause) {
  constexpr std::size_t kMostShown = 8;
  std::string message(name);
  for (std::size_t i = 0; i < std::min(operands.size(), kMostShown); ++i) {
    message += (i == 0 ? " of " : " and ") + type_text(operands[i]);
  }
  if (operands.size() > kMostShown)
    message += fmt::format(" and {} more", operands.size() - kMostShown);
  throw Mistake(fmt::format("{}: {}", message, cause), cause.size());
}

}  // namespace samebits::detail

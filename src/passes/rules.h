#pragma once

#include <span>

#include "graph/tensor.h"

namespace samebits::detail {

/// A rewrite that keeps the shape, the dtype and every bit.
struct Rule {
  std::string_view name;
  bool required;  ///< Later passes rely on it, so it runs even when optimisation is off.
  /// Returns the replacement, or the empty handle if the rule does not apply.
  Tensor (*apply)(const Tensor& tensor);
};

std::span<const Rule> rewrite_rules();

}  // namespace samebits::detail

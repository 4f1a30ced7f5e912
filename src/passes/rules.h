#pragma once

#include <span>

#include "graph/tensor.h"

namespace samebits::detail {

/// When a rule runs.
enum class Level : std::uint8_t {
  required,  ///< Always, since later passes rely on it.
  exact,
  algebraic,
};

/// A node whose operands are already rewritten.
struct Match {
  const Tensor& node;
  /// For its first two operands, whether it is their only user. That is known, and so true, only
  /// once the other rules have come to rest.
  std::array<bool, 2> owns{};
};

/// A rewrite that keeps the shape and the dtype and, unless it is algebraic, every bit.
struct Rule {
  std::string_view name;
  Level level;
  /// Returns the replacement, or the empty handle if the rule does not apply.
  Tensor (*apply)(const Match& match);
  bool may_mix_rows = false;  ///< Then it is only for a user's function, whose rows have no home.
};

/// The first that applies is taken.
std::span<const Rule> rewrite_rules();

}  // namespace samebits::detail

#pragma once

#include <cstdint>

namespace samebits::detail {

/// Holds this thread in IEEE-754's default mode (round to nearest, subnormals kept, no traps) and
/// then restores the host's. Every entry point that computes or parses numbers has one. The control
/// register is written only when it differs, because a write costs more than a short dot product.
class DefaultFloatMode {
 public:
  DefaultFloatMode();
  ~DefaultFloatMode();
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
  std::uint64_t host_;
};

}  // namespace samebits::detail

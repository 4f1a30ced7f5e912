#pragma once

#include "core/buffer.h"

namespace samebits::detail {

/// Memory for one run of a program, which its thread keeps for the next run of any. Those that live
/// at the same time end in the reverse order.
class Scratch {
 public:
  explicit Scratch(Index bytes);
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  /// It may hold anything.
  [[nodiscard]] Region part(Index offset, Index bytes) const { return region_.part(offset, bytes); }

 private:
  Region region_;
};

}  // namespace samebits::detail

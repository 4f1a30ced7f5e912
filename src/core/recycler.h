#pragma once

#include <memory>

#include "core/buffer.h"

namespace samebits::detail {

/// Lends buffers of one size, and keeps the last that came back for the next caller. New memory
/// must be cleared, which can take as long as filling it.
class Recycler {
 public:
  Recycler(DeviceMemory* device, Index bytes);

  /// It may hold anything.
  [[nodiscard]] Buffer lend() const;

 private:
  struct Shelf;
  std::shared_ptr<Shelf> shelf_;
};

}  // namespace samebits::detail

#pragma once

#include <cstddef>
#include <memory>

#include "core/dtype.h"

namespace samebits::detail {

inline constexpr Index kCacheLine = 64;

/// A range of some back end's memory. Only that back end may follow the address.
struct Region {
  std::byte* address = nullptr;
  Index bytes = 0;

  [[nodiscard]] Region part(Index offset, Index length) const { return {address + offset, length}; }
};

/// A region with a share in its ownership.
struct Buffer : Region {
  std::shared_ptr<void> owner;

  template <class T>
  [[nodiscard]] T* as() const {
    return reinterpret_cast<T*>(address);
  }
};

/// Zeroed host memory, aligned to a cache line, on huge pages where it is large.
Buffer allocate_host(Index bytes);

}  // namespace samebits::detail

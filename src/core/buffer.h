#pragma once

#include <cstddef>
#include <memory>

#include "core/dtype.h"

namespace samebits::detail {

inline constexpr Index kCacheLine = 64;

class DeviceMemory;

/// A range of memory. The host may follow the address only if there is no device.
struct Region {
  std::byte* address = nullptr;
  Index bytes = 0;
  DeviceMemory* device = nullptr;

  [[nodiscard]] Region part(Index offset, Index length) const {
    return {address + offset, length, device};
  }
};

/// A region with a share in its ownership.
struct Buffer : Region {
  std::shared_ptr<void> owner;

  [[nodiscard]] Buffer share(Index offset, Index length) const {
    return {part(offset, length), owner};
  }

  template <class T>
  [[nodiscard]] T* as() const {
    return reinterpret_cast<T*>(address);
  }
};

/// Zeroed host memory, aligned to a cache line, on huge pages where it is large.
Buffer allocate_host(Index bytes);

/// The same, for an array that may be far larger than the part of it that is used.
Buffer reserve_host(Index bytes);

/// Memory that the host cannot reach. The functions below call it.
class DeviceMemory {
 public:
  virtual ~DeviceMemory() = default;

  [[nodiscard]] virtual Buffer allocate(Index bytes) = 0;
  /// One of the two may be on the host.
  virtual void copy(Region from, Region to) = 0;
};

/// Zeroed memory on a device, or without one on the host.
Buffer allocate_on(DeviceMemory* device, Index bytes);

/// The buffer itself if it is there already, and otherwise a copy.
Buffer moved_to(DeviceMemory* device, const Buffer& buffer);

/// A copy in the same kind of memory.
Buffer copy_of(Region region);

/// Fills `to` from the start of `from`, wherever they are.
void copy_bytes(Region from, Region to);

/// An array on the host. One of constants must only be read.
template <class Array>
Region region_of(Array&& array) {
  const auto bytes = std::as_bytes(std::span(array));
  return {const_cast<std::byte*>(bytes.data()), std::ssize(bytes)};
}

}  // namespace samebits::detail

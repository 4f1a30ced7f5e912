// Values as bytes, for another process of this same program or for its own temporary files. It is
// no file format: nothing is checked but the length.
#pragma once

#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/buffer.h"
#include "core/error.h"

namespace samebits::detail {

/// Writes or reads plain data, strings, vectors, optionals and host buffers, and any type with a
/// member `void fields(auto& each)` that calls `each` with all its fields.
template <bool kReads>
class Packing {
 public:
  std::conditional_t<kReads, std::string_view, std::string> bytes;

  template <class... T>
  void operator()(T&... values) {
    (one(values), ...);
  }

 private:
  void raw(void* address, std::size_t count) {
    if constexpr (kReads) {
      ensure(count <= bytes.size(), "packed bytes are whole");
      if (count > 0) std::memcpy(address, bytes.data(), count);
      bytes.remove_prefix(count);
    } else {
      bytes.append(static_cast<const char*>(address), count);
    }
  }

  std::size_t count_of(std::size_t own) {
    raw(&own, sizeof own);
    return own;
  }

  void one(Buffer& buffer) {
    const auto count = static_cast<Index>(count_of(buffer.bytes));
    if (kReads) buffer = allocate_host(count);
    raw(buffer.address, count);
  }

  template <class T>
  void one(std::optional<T>& value) {
    if (count_of(value.has_value()) == 0) return;
    one(value ? *value : value.emplace());
  }

  template <class T>
  void one(T& value) {
    if constexpr (requires { value.fields(*this); }) {
      value.fields(*this);
    } else if constexpr (std::is_trivially_copyable_v<T>) {
      raw(&value, sizeof value);
    } else {
      value.resize(count_of(value.size()));
      if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
        raw(value.data(), value.size() * sizeof(typename T::value_type));
      } else {
        for (auto& item : value) one(item);
      }
    }
  }
};

/// Of the host's memory.
inline std::string bytes_in(Region region) {
  return {reinterpret_cast<const char*>(region.address), static_cast<std::size_t>(region.bytes)};
}

template <class... T>
std::string pack(const T&... values) {
  Packing<false> packing;
  packing(const_cast<T&>(values)...);  // They are only read.
  return std::move(packing.bytes);
}

template <class... T>
void unpack_into(std::string_view bytes, T&... values) {
  Packing<true>{bytes}(values...);
}

template <class T>
T unpack(std::string_view bytes) {
  T value{};
  unpack_into(bytes, value);
  return value;
}

}  // namespace samebits::detail

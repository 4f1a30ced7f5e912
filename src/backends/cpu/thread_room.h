#pragma once

#include "core/buffer.h"

namespace samebits::detail {

/// Memory for a kernel's packed operands, which its thread keeps from one call to the next. A
/// signal handler that computes while a kernel waits for it gets other memory.
class ThreadRoom {
 public:
  explicit ThreadRoom(Index bytes) noexcept;
  ~ThreadRoom();
  ThreadRoom(const ThreadRoom&) = delete;
  ThreadRoom& operator=(const ThreadRoom&) = delete;

  /// It may hold anything. It is null if the system has no more memory, as a kernel cannot throw.
  template <class T>
  [[nodiscard]] T* as() const {
    return buffer_.as<T>();
  }

 private:
  Buffer buffer_;
};

}  // namespace samebits::detail

// Ending a long computation early, as Ctrl-C does in Python. It never changes a result: there is
// none.
#pragma once

#include <atomic>
#include <exception>
#include <thread>

#include "core/dtype.h"

namespace samebits::detail {

/// While one lives, the work of its thread calls `check` now and then, on that thread. If `check`
/// throws, the work ends soon after, with that exception.
class Interruption {
 public:
  explicit Interruption(void (*check)());
  ~Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;

  /// Any thread may ask.
  bool has_come() noexcept;
  [[noreturn]] void raise() const { std::rethrow_exception(thrown_); }

 private:
  void (*check_)();
  Interruption* outer_;
  std::thread::id owner_ = std::this_thread::get_id();
  Index due_;
  std::atomic<bool> come_ = false;
  std::exception_ptr thrown_;
};

/// The pool's workers take their caller's.
inline constinit thread_local Interruption* current_interruption = nullptr;

/// For kernels and tasks, which cannot throw: they may leave their results unfinished.
inline bool interrupted() noexcept {
  return current_interruption != nullptr && current_interruption->has_come();
}

/// For whoever would read those results.
inline void stop_if_interrupted() {
  if (interrupted()) current_interruption->raise();
}

}  // namespace samebits::detail

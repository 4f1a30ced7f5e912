#pragma once

namespace samebits::cli {

/// While one lives, the first Ctrl-C or SIGTERM is only noted, so that work can end in order. A
/// second Ctrl-C ends the process.
class InterruptWatch {
 public:
  InterruptWatch();
  ~InterruptWatch();
  InterruptWatch(const InterruptWatch&) = delete;
  InterruptWatch& operator=(const InterruptWatch&) = delete;

  static bool requested();
};

}  // namespace samebits::cli

#include "core/interruption.h"

#include <ctime>
#include <utility>

namespace samebits::detail {
namespace {

constexpr Index kMillisecondsBetweenChecks = 100;

// The coarse clock takes a few nanoseconds to read.
Index milliseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return (now.tv_sec * 1000) + (now.tv_nsec / 1'000'000);
}

}  // namespace

Interruption::Interruption(void (*check)())
    : check_(check),
      outer_(std::exchange(current_interruption, this)),
      due_(milliseconds() + kMillisecondsBetweenChecks) {}

Interruption::~Interruption() { current_interruption = outer_; }

bool Interruption::has_come() noexcept {
  if (come_ || std::this_thread::get_id() != owner_ || milliseconds() < due_) return come_;
  try {
    check_();
  } catch (...) {
    thrown_ = std::current_exception();
    come_ = true;
  }
  due_ = milliseconds() + kMillisecondsBetweenChecks;
  return come_;
}

}  // namespace samebits::detail

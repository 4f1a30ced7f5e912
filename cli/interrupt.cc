#include "cli/interrupt.h"

#include <atomic>
#include <csignal>

namespace samebits::cli {
namespace {

std::atomic<bool> interrupted = false;  // Any thread may take the signal.

void handle(int signal, void (*handler)(int), int flags) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = flags;
  sigaction(signal, &action, nullptr);
}

void note(int /*signal*/) { interrupted = true; }

}  // namespace

InterruptWatch::InterruptWatch() {
  handle(SIGINT, note, SA_RESTART | SA_RESETHAND);
  handle(SIGTERM, note, SA_RESTART);
}

InterruptWatch::~InterruptWatch() {
  for (const int signal : {SIGINT, SIGTERM}) handle(signal, SIG_DFL, 0);
}

bool InterruptWatch::requested() { return interrupted; }

}  // namespace samebits::cli

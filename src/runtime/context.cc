#include "runtime/context.h"

#include <algorithm>
#include <utility>

#include "core/cpu_count.h"
#include "core/thread_pool.h"

namespace samebits::detail {

const Context& default_context() {
  static const Context outermost{host_backends().front(), std::min(usable_cores(), kMaxThreads)};
  return outermost;
}

void warn(std::string_view message) {
  if (context().log) context().log(message);
}

Context host_context() {
  Context host = context();
  if (host.backend->memory() != nullptr) host.backend = default_context().backend;
  return host;
}

Context host_context(std::string_view work) {
  if (context().backend->memory() != nullptr)
    warn(std::string(work) + " runs on the CPU, not on " +
         std::string(context().backend->device()));
  return host_context();
}

void tell_of_callback() {
  if (context().backend->memory() != nullptr) host_context("a callback");
}

UsingContext::UsingContext(Context context)
    : own_(std::move(context)), outer_(std::exchange(innermost_context, &own_)) {}

UsingContext::~UsingContext() { innermost_context = outer_; }

}  // namespace samebits::detail

#include "runtime/context.h"

#include <algorithm>
#include <utility>

#include "core/cpu_count.h"
#include "core/thread_pool.h"

namespace samebits::detail {

const Context& default_context() {
  static const Context outermost{available_backends().front(),
                                 std::min(usable_cores(), kMaxThreads)};
  return outermost;
}

void warn(std::string_view message) {
  if (context().log) context().log(message);
}

UsingContext::UsingContext(Context context)
    : own_(std::move(context)), outer_(std::exchange(innermost_context, &own_)) {}

UsingContext::~UsingContext() { innermost_context = outer_; }

}  // namespace samebits::detail

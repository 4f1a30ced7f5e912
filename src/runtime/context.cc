#include "runtime/context.h"

#include <algorithm>
#include <utility>

#include "core/cpu_count.h"
#include "core/thread_pool.h"

namespace samebits::detail {
namespace {

thread_local const Context* innermost = nullptr;

}  // namespace

const Context& context() {
  static const Context outermost{available_backends().front(),
                                 std::min(usable_cores(), kMaxThreads)};
  return innermost != nullptr ? *innermost : outermost;
}

void warn(std::string_view message) {
  if (context().log) context().log(message);
}

UsingContext::UsingContext(Context context)
    : own_(std::move(context)), outer_(std::exchange(innermost, &own_)) {}

UsingContext::~UsingContext() { innermost = outer_; }

}  // namespace samebits::detail

#include "samebits/scope.h"

#include <algorithm>

#include "backends/gpu/loader.h"
#include "core/error.h"
#include "core/text.h"
#include "core/thread_pool.h"
#include "runtime/context.h"

namespace samebits {

using namespace detail;

namespace {

void add_once(std::vector<std::string>& names, std::string_view name) {
  if (std::ranges::count(names, name) == 0) names.emplace_back(name);
}

const Backend* find_backend(std::string_view device, std::string_view isa) {
  std::vector<const Backend*> candidates = host_backends();
  std::erase_if(candidates, [&](const Backend* host) { return host->device() != device; });
  if (const Backend* gpu = candidates.empty() ? find_gpu(device) : nullptr) candidates = {gpu};
  std::vector<std::string> isas;
  for (const Backend* backend : candidates) {
    if (isa.empty() || backend->isa() == isa) return backend;
    add_once(isas, backend->isa());
  }
  if (isas.empty()) {
    fail("the device {} is not available\n{}These are: {}.", quote(device), gpu_advice(device),
         quote_list(info().devices));
  }
  fail("the instruction set {} is not available on the device {}\nThese are: {}.", quote(isa),
       quote(device), quote_list(isas));
}

Context nested_context(const ScopeOptions& options) {
  if (options.threads < 0 || options.threads > kMaxThreads) {
    fail("threads is {}, but must be from 1 to {}", options.threads, kMaxThreads);
  }
  Context nested = context();
  const std::string_view device =
      options.device.empty() ? nested.backend->device() : options.device;
  if (device != nested.backend->device() || !options.isa.empty()) {
    nested.backend = find_backend(device, options.isa);
  }
  if (options.threads > 0) nested.threads = options.threads;
  require(options.memory >= 0, "memory", options.memory, "a number of bytes");
  if (options.memory > 0) nested.memory = options.memory;
  if (options.log) nested.log = options.log;
  return nested;
}

}  // namespace

Info info() {
  Info result{SAMEBITS_VERSION, {}, {}};
  for (const Backend* backend : host_backends()) {
    add_once(result.isas, backend->isa());
    add_once(result.devices, backend->device());
  }
  for (const std::string& name : gpu_names()) result.devices.push_back(name);
  return result;
}

struct Scope::State : UsingContext {
  using UsingContext::UsingContext;
};

Scope::Scope(const ScopeOptions& options)
    : state_(std::make_unique<State>(nested_context(options))) {}

Scope::~Scope() = default;

}  // namespace samebits

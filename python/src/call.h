#pragma once

#include <limits>

#include "bindings.h"
#include "core/interruption.h"
#include "runtime/context.h"

namespace samebits::python {

/// What `using` says. Outside any, the threads are at most `threads_by_default`.
detail::Context callers_context(int threads_by_default = std::numeric_limits<int>::max());

/// Surrounds a computation: it runs where `using` says, without the GIL, and Ctrl-C ends it. The
/// log goes to `sys.stderr`.
class Call {
 public:
  /// A short step of a state that must stay whole waits for its end.
  enum class CtrlC : std::uint8_t { ends_it, waits };

  explicit Call(CtrlC ctrl_c = CtrlC::ends_it) : Call(callers_context(), ctrl_c) {}
  explicit Call(detail::Context context, CtrlC ctrl_c = CtrlC::ends_it);

 private:
  struct Released {
    PyThreadState* state = PyEval_SaveThread();
    ~Released();
  };

  detail::UsingContext context_;
  detail::Interruption interruption_;
  Released released_;
};

/// For a function that neither takes nor gives a Python object.
using Computes = nb::call_guard<Call>;

/// What `compute` gives, inside a Call.
template <class Compute>
auto released(const Compute& compute, Call::CtrlC ctrl_c = Call::CtrlC::ends_it) {
  const Call call(ctrl_c);
  return compute();
}

}  // namespace samebits::python

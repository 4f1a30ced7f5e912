#include "samebits/compile.h"

#include <map>
#include <mutex>
#include <tuple>

#include "core/error.h"
#include "ops/ops.h"
#include "runtime/context.h"
#include "runtime/function.h"
#include "runtime/values.h"

namespace samebits {

using namespace detail;

struct Compiled::State {
  struct Program {
    Tensor output;
    Function function;
  };

  Program& program_for(const Tensor& x) {
    const std::tuple key(context().backend, x.dtype(), x.shape());
    auto found = programs.find(key);
    if (found == programs.end()) {
      const Tensor argument = placeholder(x.dtype(), x.shape(), x->attributes.axis);
      const Tensor output = trace(argument);
      found = programs.emplace(key, Program{output, {{argument}, {output}}}).first;
    }
    return found->second;
  }

  std::function<Tensor(const Tensor&)> trace;
  std::mutex mutex;
  std::map<std::tuple<const Backend*, DType, Shape>, Program> programs;
};

Compiled::Compiled(std::shared_ptr<State> state) : state_(std::move(state)) {}

Tensor Compiled::operator()(const Tensor& x) const {
  if (is_traced(x)) return state_->trace(x);
  const Tensor given = x->op == Op::input ? x : evaluate({x})[0];
  const std::scoped_lock lock(state_->mutex);
  auto& [output, function] = state_->program_for(given);
  Tensor result = allocate(output.dtype(), output.shape());
  function({memory_of(given), memory_of(result)});
  return result;
}

Compiled compile(std::function<Tensor(const Tensor&)> function) {
  if (!function) fail("compile: there is no function");
  auto state = std::make_shared<Compiled::State>();
  state->trace = std::move(function);
  return Compiled(std::move(state));
}

}  // namespace samebits

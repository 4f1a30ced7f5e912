#include "api/evaluation.h"

#include "core/error.h"
#include "ops/ops.h"
#include "passes/passes.h"
#include "runtime/values.h"

namespace samebits::detail {
namespace {

Tensor the_value(const Tensors& results, DType dtype) {
  if (results.size() != 1) {
    fail(
        "minimize: the function gives {} tensors, but must give the value alone\nIts gradient is "
        "taken for you.",
        results.size());
  }
  if (results[0].size() != 1 || results[0].dtype() != dtype) {
    fail("minimize: the function gives {} {}, but must give one {} number",
         to_string(results[0].dtype()), shape_text(results[0].shape()), to_string(dtype));
  }
  return results[0];
}

}  // namespace

Evaluation::Evaluation(const Tensors& parameters, const Tensors& outputs, Rewrites rewrites) {
  const DefaultFloatMode mode;
  const PassOptions options = user_passes(rewrites);
  const Tensor value = the_value(outputs, parameters[0].dtype());
  Tensors both = value_and_grad([&](const Tensor& point) {
    return replace_nodes({value}, {parameters[0]}, {point})[0];
  })(Tensors{parameters[0]});
  const Tensors fixed(parameters.begin() + 1, parameters.end());
  if (!fixed.empty() && rewrites != Rewrites::none) {
    both = rewrite(both, options);
    invariants_ = constant_parts(both, fixed);
    std::erase_if(invariants_, [](const Tensor& part) { return !part->traced; });
  }
  Tensors stand_ins;
  for (const Tensor& part : invariants_)
    stand_ins.push_back(placeholder(part.dtype(), part.shape()));
  if (!invariants_.empty()) prelude_ = Function(fixed, invariants_, options);
  Tensors all = parameters;
  all.insert(all.end(), stand_ins.begin(), stand_ins.end());
  step_ = Function(all, replace_nodes(both, invariants_, stand_ins), options);
}

void Evaluation::begin(Tensors arguments) {
  held_ = std::move(arguments);
  for (const Tensor& part : invariants_) held_.push_back(allocate(part.dtype(), part.shape()));
  memory_.assign(1, {});
  for (const Tensor& each : held_) memory_.push_back(memory_of(parts_of(each)));
  if (prelude_) prelude_(std::span<const Region>(memory_).subspan(1));
  memory_.resize(memory_.size() + 2);
}

void Evaluation::operator()(Region point, Region value, Region gradient) {
  memory_.front() = point;
  memory_.end()[-2] = value;
  memory_.back() = gradient;
  step_(memory_);
}

}  // namespace samebits::detail

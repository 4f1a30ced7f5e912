#include "runtime/function.h"

#include <algorithm>

#include "core/error.h"
#include "core/float_mode.h"
#include "core/interruption.h"
#include "core/thread_pool.h"
#include "graph/primitives.h"
#include "ops/ops.h"
#include "passes/passes.h"
#include "runtime/context.h"
#include "runtime/stage_pass.h"

namespace samebits::detail {

Function::Function(const Tensors& parameters, const Tensors& outputs, const PassOptions& options)
    : backend_(context().backend), parameter_count_(std::ssize(parameters)) {
  const DefaultFloatMode mode;
  for (const Tensor& parameter : parameters) {
    ensure(parameter->op == Op::input, "a parameter is a placeholder");
    expected_bytes_.push_back(parameter.bytes());
  }
  for (const Tensor& output : outputs) expected_bytes_.push_back(output.bytes());
  for (const Index bytes : expected_bytes_)
    arguments_.push_back({nullptr, bytes, backend_->memory()});
  const Plan plan = plan_program(parameters, outputs, backend_->tile_policy(), options);
  for (const Tensor& source : plan.stored) {
    const Buffer& buffer = source->attributes.buffer;
    // An input may yet change, so it stays where it is.
    arguments_.push_back(stored_.emplace_back(
        source->op == Op::input ? buffer : moved_to(backend_->memory(), buffer)));
    reads_elsewhere_ |= stored_.back().device != backend_->memory();
    if (source->attributes.home) home_ = source->attributes.home;
  }
  if (home_) {
    HomeUse use = find_home_use(plan, options.writes_rows);
    if (use.mixes_rows) home_->gather();
    at_home_ = std::move(use.stages);
  }
  for (const Value& value : plan.values) {
    if (value.kind() != Kind::host) continue;
    HostCall& call = host_calls_[value.stage] = {value.tensor, {}};
    for (const int operand : value.operands) call.offsets.push_back(plan.values[operand].offset);
    call.offsets.push_back(value.offset);
  }
  if (backend_->memory() != nullptr) {
    keep_to_one_thread();
    if (!host_calls_.empty()) tell_of_callback();
  }
  program_ = emit(plan);
  for (std::size_t index = 0; index < at_home_.size(); ++index) {
    if (at_home_[index]) home_->expect(pass_size(program_.stages[index]));
  }
  executable_ = backend_->load(program_.view());
  arena_ = backend_->allocate(program_.arena_bytes);
}

void Function::run(std::span<const Region> memory, RowExecutor& executor) {
  const DefaultFloatMode mode;
  ensure(std::ranges::equal(memory, expected_bytes_, {}, &Region::bytes),
         "a function gets memory of the right size for each parameter and output");
  execute(memory, executor);
}

// The function gets copies, since it may keep them.
void Function::call_host(const HostCall& call) const {
  const UsingContext scope(host_context());
  Tensors given;
  for (const Tensor& operand : call.node->operands) {
    const Buffer copy = allocate_host(operand.bytes());
    copy_bytes(arena_.part(call.offsets[given.size()], operand.bytes()), copy);
    given.push_back(frozen(copy, operand.dtype(), operand.shape()));
  }
  const Tensor result = (*call.node->attributes.host)(given);
  copy_bytes(result->attributes.buffer.part(0, result.bytes()),
             arena_.part(call.offsets.back(), result.bytes()));
}

void Function::execute(std::span<const Region> memory, RowExecutor& executor) {
  bool elsewhere = reads_elsewhere_;
  for (Region* next = arguments_.data(); const Region& region : memory) {
    elsewhere |= region.device != next->device;
    (next++)->address = region.address;
  }
  if (elsewhere) return execute_on_copies(memory, executor);
  run_stages({arguments_, arena_}, executor);
}

// Some of the memory is not the back end's.
void Function::execute_on_copies(std::span<const Region> memory, RowExecutor& executor) {
  std::vector<Region> given(memory.begin(), memory.end());
  given.insert(given.end(), stored_.begin(), stored_.end());
  std::vector<Buffer> copies;
  copies.reserve(given.size());
  for (const Region& region : given) copies.push_back(moved_to(backend_->memory(), {region, {}}));
  const std::vector<Region> arguments(copies.begin(), copies.end());
  run_stages({arguments, arena_}, executor);
  for (Index i = parameter_count_; i < std::ssize(memory); ++i) {
    if (memory[i].device != backend_->memory()) copy_bytes(arguments[i], memory[i]);
  }
}

void Function::run_stages(const Bindings& bindings, RowExecutor& executor) {
  for (int index = 0; index < std::ssize(program_.stages); ++index) {
    const Stage& stage = program_.stages[index];
    if (stage.instruction_count == 0) {
      if (host_calls_.contains(index)) call_host(host_calls_.at(index));
    } else if (stage.rows == 0) {
      executable_->run_once(index, bindings,
                            stage.work < kWorkPerThread ? 1 : threads_for(stage.work));
    } else {
      StagePass pass(*backend_, program_, *executable_, index, bindings, partials_);
      (home_ && at_home_[index] ? *home_ : executor).run(pass);
    }
    stop_if_interrupted();
  }
}

}  // namespace samebits::detail

#include "runtime/function.h"

#include <algorithm>

#include "core/error.h"
#include "core/float_mode.h"
#include "core/interruption.h"
#include "core/rehearsal.h"
#include "core/stopwatch.h"
#include "core/thread_pool.h"
#include "graph/primitives.h"
#include "passes/passes.h"
#include "runtime/context.h"
#include "runtime/for_device.h"
#include "runtime/scratch.h"
#include "runtime/stage_pass.h"

namespace samebits::detail {

Function::Function(const Tensors& parameters, const Tensors& outputs, const PassOptions& options) {
  const DefaultFloatMode mode;
  *this = Function(parameters, outputs, plan_for_backend(parameters, outputs, options), options);
}

// NOLINTNEXTLINE(misc-no-recursion): it goes as deep as bodies are nested.
Function::Function(const Tensors& parameters, const Tensors& outputs, const Plan& plan,
                   const PassOptions& options)
    : backend_(context().backend), parameter_count_(std::ssize(parameters)) {
  for (const Tensor& parameter : parameters) {
    ensure(parameter->op == Op::input, "a parameter is a placeholder");
    expected_bytes_.push_back(parameter.bytes());
  }
  for (const Tensor& output : outputs) expected_bytes_.push_back(output.bytes());
  for (const Index bytes : expected_bytes_)
    arguments_.push_back({nullptr, bytes, backend_->memory()});
  read_from(plan.stored);
  for (const Tensor& source : sources_) {
    if (source->attributes.home) home_ = source->attributes.home;
  }
  if (home_) {
    HomeUse use = find_home_use(plan, options.writes_rows);
    if (use.mixes_rows) home_->gather();
    at_home_ = std::move(use.stages);
  }
  add_calls(plan, options);
  if (backend_->memory() != nullptr) keep_to_one_thread();
  program_ = emit(plan);
  constants_ = {region_of(program_.constants), {}};
  if (std::ranges::any_of(plan.values, &Value::called))
    constants_ = moved_to(backend_->memory(), constants_);
  for (std::size_t index = 0; index < at_home_.size(); ++index) {
    if (at_home_[index]) home_->expect(pass_size(program_.stages[index]));
  }
  const auto is_shared = [](const Stage& stage) { return stage.work >= 2 * kWorkPerThread; };
  if (backend_->memory() == nullptr && !home_ && std::ranges::any_of(program_.stages, is_shared) &&
      std::ranges::none_of(plan.values, &Value::called))
    trial_.emplace();
  executable_ = backend_->load(program_.view());
  borrows_memory_ = options.borrows_memory && backend_->memory() == nullptr;
  if (!borrows_memory_) arena_ = backend_->allocate(program_.arena_bytes);
}

void Function::read_from(Tensors sources) {
  sources_ = std::move(sources);
  stored_.clear();
  arguments_.resize(expected_bytes_.size());
  reads_elsewhere_ = false;
  for (const Tensor& source : sources_) {
    const Buffer& buffer = source->attributes.buffer;
    // An input may yet change, so it stays where it is.
    arguments_.push_back(stored_.emplace_back(
        source->op == Op::input ? buffer : moved_to(backend_->memory(), buffer)));
    reads_elsewhere_ |= stored_.back().device != backend_->memory();
  }
}

void Function::run(std::span<const Region> memory, RowExecutor& executor) {
  const DefaultFloatMode mode;
  ensure(std::ranges::equal(memory, expected_bytes_, {}, &Region::bytes),
         "a function gets memory of the right size for each parameter and output");
  execute(memory, executor);
}

// NOLINTNEXTLINE(misc-no-recursion)
void Function::add_calls(const Plan& plan, const PassOptions& options) {
  calls_.resize(plan.stages.size());
  for (std::size_t stage = 0; stage < calls_.size(); ++stage) {
    const std::vector<int>& members = plan.members[stage];
    const Value& value = plan.values[members[0]];
    if (!value.called()) continue;
    CallSite& site = calls_[stage];
    const auto add = [&](int index) {
      site.places.push_back(plan.window(index));
      site.memory.push_back({nullptr, plan.values[index].tensor.bytes(), backend_->memory()});
    };
    std::ranges::for_each(value.operands, add);
    site.operand_count = value.operands.size();
    std::vector<int> numbers;
    for (const int member : members) {
      if (plan.values[member].kind() == Kind::control) continue;
      add(member);
      numbers.push_back(static_cast<int>(plan.values[member].tensor->attributes.start));
    }
    site.call = make_call(value.tensor, numbers, options);
  }
}

void Function::run_call(CallSite& site, const Bindings& bindings) {
  for (Region* next = site.memory.data(); const Operand& place : site.places) {
    std::byte* start = bindings.arena.address;
    if (place.space == Space::argument) start = bindings.arguments[place.argument].address;
    if (place.space == Space::constant) start = constants_.address;
    (next++)->address = start + place.offset;
  }
  const std::span<const Region> memory = site.memory;
  site.call->run(memory.first(site.operand_count), memory.subspan(site.operand_count));
}

void Function::execute(std::span<const Region> memory, RowExecutor& executor) {
  if (!borrows_memory_) return execute_in_arena(memory, executor);
  const Index arena_bytes = round_up(program_.arena_bytes, kCacheLine);
  const Index workers_bytes = context().threads * executable_->worker_bytes();
  const Scratch scratch(arena_bytes + workers_bytes);
  arena_ = {scratch.part(0, arena_bytes), {}};
  executable_->lend(scratch.part(arena_bytes, workers_bytes).address);
  execute_in_arena(memory, executor);
}

void Function::execute_in_arena(std::span<const Region> memory, RowExecutor& executor) {
  bool elsewhere = reads_elsewhere_;
  for (Region* next = arguments_.data(); const Region& region : memory) {
    elsewhere |= region.device != next->device;
    (next++)->address = region.address;
  }
  if (elsewhere) return execute_on_copies(memory, executor);
  if (trial_ && &executor == &threads_ && context().threads > 1 && current_rehearsal == nullptr)
    return run_on_trial(*trial_);
  run_stages({arguments_, arena_}, executor);
}

void Function::run_on_trial(ThreadTrial& trial) {
  const UsingContext scope({backend_, trial.is_alone(context().threads) ? 1 : context().threads});
  const Stopwatch watch;
  run_stages({arguments_, arena_}, threads_);
  trial.note(watch.seconds());
}

// Some of the memory is not the back end's.
void Function::execute_on_copies(std::span<const Region> memory, RowExecutor& executor) {
  std::vector<Region> given(memory.begin(), memory.end());
  given.insert(given.end(), stored_.begin(), stored_.end());
  std::vector<Buffer> copies;
  copies.reserve(given.size());
  for (const Region& region : given) {
    const bool is_output = std::ssize(copies) >= parameter_count_ && copies.size() < memory.size();
    copies.push_back(is_output && region.device != backend_->memory()
                         ? backend_->allocate(region.bytes)
                         : moved_to(backend_->memory(), {region, {}}));
  }
  const std::vector<Region> arguments(copies.begin(), copies.end());
  run_stages({arguments, arena_}, executor);
  for (Index i = parameter_count_; i < std::ssize(memory); ++i) {
    if (memory[i].device != backend_->memory()) copy_bytes(arguments[i], memory[i]);
  }
}

void Function::run_stages(const Bindings& bindings, RowExecutor& executor) {
  const bool overlaps = backend_->memory() != nullptr && &executor == &threads_ && !home_;
  for (int index = 0; index < std::ssize(program_.stages); ++index) {
    const Stage& stage = program_.stages[index];
    if (stage.instruction_count == 0) {
      if (calls_[index].call) run_call(calls_[index], bindings);
    } else if (overlaps) {
      const int first = index;
      while (index + 1 < std::ssize(calls_) && !calls_[index + 1].call) ++index;
      executable_->run_together(first, index + 1, bindings);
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

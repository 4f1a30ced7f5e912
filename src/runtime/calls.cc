#include "runtime/calls.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "core/thread_pool.h"
#include "graph/body.h"
#include "ops/ops.h"
#include "passes/passes.h"
#include "runtime/context.h"
#include "runtime/for_device.h"
#include "runtime/function.h"

namespace samebits::detail {
namespace {

// The function gets copies, since it may keep them.
class Callback final : public StageCall {
 public:
  explicit Callback(Tensor node) : node_(std::move(node)) {}

  void run(std::span<const Region> operands, std::span<const Region> results) override {
    const UsingContext scope(host_context());
    Tensors given;
    for (const Tensor& operand : node_->operands) {
      const Buffer copy = allocate_host(operand.bytes());
      copy_bytes(operands[given.size()], copy);
      given.push_back(frozen(copy, operand.dtype(), operand.shape()));
    }
    const Tensor result = (*node_->attributes.host)(given);
    copy_bytes(result->attributes.buffer.part(0, result.bytes()), results[0]);
  }

 private:
  Tensor node_;
};

// On a device, this waits for it.
template <class T>
T first_of(Region region) {
  T value{};
  if (region.device == nullptr) return *reinterpret_cast<const T*>(region.address);
  copy_bytes(region, region_of(std::span(&value, 1)));
  return value;
}

// NOLINTBEGIN(misc-no-recursion): it goes as deep as bodies are nested.

// A body's program, with the memory for its parameters and then for its outputs.
struct CompiledBody {
  // `updates` has, for each output, the parameter that it might replace.
  CompiledBody(const Tensors& parameters, const Tensors& outputs,
               const std::vector<std::optional<int>>& updates, const PassOptions& options)
      : first_output(static_cast<int>(parameters.size())), device(context().backend->memory()) {
    const Plan plan = plan_for_backend(parameters, outputs, options);
    for (int output = first_output; const std::optional<int>& parameter : updates) {
      in_place.push_back(parameter && may_share(plan, *parameter, output));
      ++output;
    }
    function = Function(parameters, outputs, plan, options);
    for (const Tensor& parameter : parameters)
      memory.push_back({nullptr, parameter.bytes(), device});
    for (const Tensor& output : outputs) memory.push_back({nullptr, output.bytes(), device});
  }

  std::byte*& parameter(int number) { return memory[number].address; }
  std::byte*& output(int number) { return memory[first_output + number].address; }

  void aim_at(std::span<const Region> operands) {
    for (int i = 0; i < first_output; ++i) parameter(i) = operands[i].address;
  }

  void aim_at_row(int argument, const Region& all, Index row) {
    memory[argument].address = all.address + (row * memory[argument].bytes);
  }

  void run() { function.run_unchecked(memory); }

  void move_bytes(std::byte* from, std::byte* to, Index bytes) const {
    if (from != to) copy_bytes({from, bytes, device}, {to, bytes, device});
  }

  int first_output;
  DeviceMemory* device;
  std::vector<bool> in_place;
  Function function;
  std::vector<Region> memory;
};

// A state that cannot be updated in place goes back and forth between its home and a spare.
class Loop final : public StageCall {
 public:
  Loop(const Tensor& node, const std::vector<int>& results, const PassOptions& options)
      : control_(node->attributes.control),
        is_scan_(node->op == Op::scan),
        body_(compile(*control_, results, options)),
        states_(control_->states) {
    for (int i = 0; i < std::ssize(results); ++i) {
      if (results[i] < control_->states) {
        states_[results[i]].result = i;
      } else {
        stacked_.push_back(i);
      }
    }
    for (int k = 0; k < control_->states; ++k) {
      State& state = states_[k];
      state.bytes = body_.memory[k].bytes;
      if (state.result < 0) state.own = allocate_on(body_.device, state.bytes);
      if (body_.in_place[k]) continue;
      state.spare = allocate_on(body_.device, state.bytes);
      alternating_.push_back(k);
    }
  }

  void run(std::span<const Region> operands, std::span<const Region> results) override {
    body_.aim_at(operands);
    for (int k = 0; k < control_->states; ++k) start(k, results);
    if (is_scan_) {
      scan(operands, results);
    } else {
      while (first_of<bool>(body_.memory[0])) step();
    }
    for (const int k : alternating_)
      body_.move_bytes(body_.parameter(k), states_[k].home, states_[k].bytes);
  }

 private:
  struct State {
    int result = -1;
    Index bytes = 0;
    std::byte* home = nullptr;  // That of the result, or else `own`.
    Buffer own, spare;
  };

  static CompiledBody compile(const Control& control, const std::vector<int>& results,
                              const PassOptions& options) {
    const Body& body = control.bodies[0];
    Tensors outputs(body.results.begin(), body.results.begin() + control.states);
    std::vector<std::optional<int>> updates(control.states);
    for (int k = 0; k < control.states; ++k) updates[k] = k;
    for (const int number : results) {
      if (number >= control.states) outputs.push_back(body.results[number]);
    }
    return {body.parameters, outputs, updates, options};
  }

  void start(int k, std::span<const Region> results) {
    State& state = states_[k];
    state.home = state.result < 0 ? state.own.address : results[state.result].address;
    if (body_.in_place[k]) {
      body_.move_bytes(body_.parameter(k), state.home, state.bytes);
      body_.parameter(k) = body_.output(k) = state.home;
    } else {
      const bool home_first = body_.parameter(k) != state.home && control_->length % 2 == 1;
      body_.output(k) = home_first ? state.home : state.spare.address;
    }
  }

  void scan(std::span<const Region> operands, std::span<const Region> results) {
    const Control& control = *control_;
    for (Index done = 0; done < control.length; ++done) {
      const Index row = control.reverse ? control.length - 1 - done : done;
      for (int i = control.states; i < control.states + control.rows; ++i)
        body_.aim_at_row(i, operands[i], row);
      for (int output = body_.first_output + control.states; const int i : stacked_)
        body_.aim_at_row(output++, results[i], row);
      step();
    }
  }

  void step() {
    body_.run();
    for (const int k : alternating_) {
      const State& state = states_[k];
      body_.parameter(k) = body_.output(k);
      body_.output(k) = body_.output(k) == state.home ? state.spare.address : state.home;
    }
  }

  std::shared_ptr<const Control> control_;
  bool is_scan_;
  CompiledBody body_;
  std::vector<State> states_;
  std::vector<int> alternating_;  // States.
  std::vector<int> stacked_;      // Results.
};

bool calls_host(const Tensors& results) {
  return std::ranges::any_of(post_order(results), [](const Tensor& tensor) {
    if (tensor->kind() != Kind::control) return tensor->op == Op::host;
    return std::ranges::any_of(control_of(tensor).bodies,
                               [](const Body& body) { return calls_host(body.results); });
  });
}

// A scan without states. Its steps are independent, so each thread takes some, with a program of
// its own.
class ParallelLoop final : public StageCall {
 public:
  ParallelLoop(const Tensor& node, const std::vector<int>& results, const PassOptions& options)
      : control_(node->attributes.control), options_(options) {
    for (const int number : results) outputs_.push_back(control_->bodies[0].results[number]);
    reserve(1);
    for (const Stage& stage : bodies_[0].function.program().stages)
      step_work_ += stage.instruction_count == 0 ? kWorkPerThread : stage.work;
  }

  void run(std::span<const Region> operands, std::span<const Region> results) override {
    const Index length = control_->length;
    const int threads =
        bodies_[0].device != nullptr ? 1 : threads_for(std::min(step_work_, kAmpleWork) * length);
    // A few long steps are better shared from within.
    if (threads == 1 || (2 * length <= threads && step_work_ >= kAmpleWork))
      return run_steps(bodies_[0], 0, length, operands, results);
    const Index steps_in_task = ceil_div(kWorkPerThread, std::max<Index>(1, step_work_));
    const Index tasks = ceil_div(length, steps_in_task);
    reserve(std::min<Index>(threads, tasks));
    std::vector<std::exception_ptr> thrown(bodies_.size());
    const Backend* const backend = context().backend;
    parallel_for(threads, tasks, [&](Index task, int worker) {
      if (thrown[worker]) return;
      try {
        const UsingContext alone({backend, 1});
        const Index first = task * steps_in_task;
        run_steps(bodies_[worker], first, std::min(length, first + steps_in_task), operands,
                  results);
      } catch (...) {
        thrown[worker] = std::current_exception();
      }
    });
    for (const std::exception_ptr& each : thrown) {
      if (each) std::rethrow_exception(each);
    }
  }

 private:
  static constexpr Index kAmpleWork = 64 * kWorkPerThread;

  void reserve(Index workers) {
    while (std::ssize(bodies_) < workers)
      bodies_.push_back({control_->bodies[0].parameters, outputs_, {}, options_});
  }

  void run_steps(CompiledBody& body, Index first, Index end, std::span<const Region> operands,
                 std::span<const Region> results) const {
    body.aim_at(operands);
    for (Index row = first; row < end; ++row) {
      for (int i = 0; i < control_->rows; ++i) body.aim_at_row(i, operands[i], row);
      for (int i = 0; i < std::ssize(results); ++i)
        body.aim_at_row(body.first_output + i, results[i], row);
      body.run();
    }
  }

  std::shared_ptr<const Control> control_;
  PassOptions options_;
  Tensors outputs_;
  Index step_work_ = 0;
  std::vector<CompiledBody> bodies_;  // By worker.
};

// A result may come with the memory of the operand that it updates. A branch that cannot work in
// place then writes to a spare.
class Switch final : public StageCall {
 public:
  Switch(const Tensor& node, const std::vector<int>& results, const PassOptions& options)
      : spares_(results.size()) {
    for (const int number : results) updates_.push_back(updated_operand(node, number));
    for (const Body& body : control_of(node).bodies) {
      Tensors outputs;
      for (const int number : results) outputs.push_back(body.results[number]);
      CompiledBody branch(body.parameters, outputs, updates_, options);
      for (std::size_t k = 0; k < results.size(); ++k) {
        if (updates_[k] && !branch.in_place[k] && spares_[k].address == nullptr)
          spares_[k] = allocate_on(branch.device, outputs[k].bytes());
      }
      branches_.push_back(std::move(branch));
    }
  }

  void run(std::span<const Region> operands, std::span<const Region> results) override {
    const auto index = first_of<Index>(operands[0]);
    CompiledBody& branch = branches_[std::clamp<Index>(index, 0, std::ssize(branches_) - 1)];
    branch.aim_at(operands);
    for (int k = 0; k < std::ssize(results); ++k) {
      const std::optional<int> old = updates_[k];
      const bool collides =
          old && !branch.in_place[k] && operands[*old].address == results[k].address;
      branch.output(k) = collides ? spares_[k].address : results[k].address;
    }
    branch.run();
    for (int k = 0; k < std::ssize(results); ++k)
      branch.move_bytes(branch.output(k), results[k].address, results[k].bytes);
  }

 private:
  std::vector<std::optional<int>> updates_;
  std::vector<CompiledBody> branches_;
  std::vector<Buffer> spares_;
};

}  // namespace

std::unique_ptr<StageCall> make_call(const Tensor& node, const std::vector<int>& results,
                                     PassOptions options) {
  if (node->op == Op::host) return std::make_unique<Callback>(node);
  options.is_body = true;
  options.canonical_nan = options.writes_rows = false;
  options.tile = options.tile && options.tiles_bodies;
  if (node->op == Op::scan && control_of(node).states == 0 &&
      !calls_host(control_of(node).bodies[0].results))
    return std::make_unique<ParallelLoop>(node, results, options);
  if (node->op == Op::cond) return std::make_unique<Switch>(node, results, options);
  return std::make_unique<Loop>(node, results, options);
}

// NOLINTEND(misc-no-recursion)

}  // namespace samebits::detail

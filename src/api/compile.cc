#include "samebits/compile.h"

#include <algorithm>
#include <mutex>

#include "api/evaluation.h"
#include "core/error.h"
#include "core/recycler.h"
#include "graph/primitives.h"
#include "ops/ops.h"
#include "passes/describe.h"
#include "passes/passes.h"
#include "runtime/context.h"
#include "runtime/function.h"
#include "runtime/values.h"

namespace samebits {

using namespace detail;

class Compiled::State {
 public:
  State(TensorFunction function, const CompileOptions& options)
      : function_(std::move(function)), options_(options) {}

  Tensors call(const Tensors& arguments) {
    const auto is_traced = [](const Tensor& argument) { return argument->traced; };
    if (Tracing::is_active() || std::ranges::any_of(arguments, is_traced)) return trace(arguments);
    const Tensors given = in_memory(arguments);
    const std::shared_ptr<Graph> graph = graph_for(given);
    std::vector<Region> memory;
    for (const Tensor& argument : given) memory.push_back(memory_of(parts_of(argument)));
    // No lock is held while it runs. Callers that overlap each get a program of their own.
    Runner runner = take_idle(*graph);
    if (!runner.program) {
      runner.program = Function(graph->parameters, graph->outputs, user_passes(options_.rewrites));
      for (const Tensor& output : graph->outputs)
        runner.results.emplace_back(context().backend->memory(), output.bytes());
    }
    Tensors results;
    for (const Tensor& output : graph->outputs) {
      const Buffer buffer = runner.results[results.size()].lend();
      results.push_back(
          frozen(buffer, output.dtype(), output.shape(), guess_row_axis(output.shape())));
      memory.push_back(buffer.part(0, output.bytes()));
    }
    runner.program(memory);
    const std::scoped_lock lock(mutex_);
    graph->idle[context().backend].push_back(std::move(runner));
    return results;
  }

  // One is kept for each graph and back end. A caller that overlaps with another gets its own.
  std::shared_ptr<Evaluation> lend_evaluation(const Tensors& like) {
    const std::shared_ptr<Graph> graph = graph_for(like);
    std::unique_lock lock(mutex_);
    std::shared_ptr<Evaluation>& spare = graph->evaluations[context().backend];
    std::shared_ptr<Evaluation> own = std::move(spare);
    lock.unlock();
    if (!own)
      own = std::make_shared<Evaluation>(graph->parameters, graph->outputs, options_.rewrites);
    return {own.get(), [this, own, &spare](Evaluation* used) {
              used->end();
              const std::scoped_lock held(mutex_);
              spare = own;
            }};
  }

  template <class Describe>
  auto describe(const Tensors& arguments, Describe describe_plan) {
    const DefaultFloatMode mode;
    const std::shared_ptr<Graph> graph = graph_for(arguments);
    RuleCounts counts;
    const Plan plan =
        plan_program(graph->parameters, graph->outputs, context().backend->tile_policy(),
                     user_passes(options_.rewrites), &counts);
    return describe_plan(graph->outputs, plan, counts);
  }

 private:
  struct Runner {
    Function program;
    std::vector<Recycler> results;
  };

  struct Graph {
    Tensors parameters, outputs;
    std::map<const Backend*, std::vector<Runner>> idle;
    std::map<const Backend*, std::shared_ptr<Evaluation>> evaluations;
  };

  [[nodiscard]] Tensors trace(const Tensors& arguments) const {
    const Tracing tracing;
    return function_(arguments);
  }

  std::shared_ptr<Graph> graph_for(const Tensors& arguments) {
    std::vector<std::pair<DType, Shape>> key;
    for (const Tensor& argument : arguments) key.emplace_back(argument.dtype(), argument.shape());
    // The function is traced under a lock, so that it never runs on two threads at once.
    const std::scoped_lock lock(tracing_);
    std::shared_ptr<Graph>& graph = graphs_[key];
    if (graph == nullptr) {
      Tensors variables;
      Tensors parameters;
      for (const auto& [dtype, shape] : key)
        parameters.push_back(parts_of(variables.emplace_back(variable(shape, dtype))));
      graph = std::make_shared<Graph>(Graph{parameters, trace(variables), {}, {}});
    }
    return graph;
  }

  Runner take_idle(Graph& graph) {
    const std::scoped_lock lock(mutex_);
    std::vector<Runner>& idle = graph.idle[context().backend];
    if (idle.empty()) return {};
    Runner runner = std::move(idle.back());
    idle.pop_back();
    return runner;
  }

  TensorFunction function_;
  CompileOptions options_;
  std::recursive_mutex tracing_;
  std::mutex mutex_;
  std::map<std::vector<std::pair<DType, Shape>>, std::shared_ptr<Graph>> graphs_;
};

Compiled::Compiled(std::shared_ptr<State> state)
    : TensorFunction([state](const Tensors& arguments) { return state->call(arguments); }),
      state_(std::move(state)) {}

std::shared_ptr<Evaluation> Compiled::lend_evaluation(const Tensors& like) const {
  return state_->lend_evaluation(like);
}

CompileReport Compiled::report(const Tensors& arguments) const {
  return state_->describe(arguments, report_of);
}

std::string Compiled::to_dot(const Tensors& arguments) const {
  return state_->describe(arguments, [](const Tensors&, const Plan& plan, const RuleCounts&) {
    return drawing_of(plan);
  });
}

Compiled compile(TensorFunction function, const CompileOptions& options) {
  return Compiled(std::make_shared<Compiled::State>(std::move(function), options));
}

Compiled compile(const Tensors& variables, const Tensors& results, const CompileOptions& options) {
  Tensors from;
  for (const Tensor& each : variables) {
    from.push_back(parts_of(each));
    if (from.back()->op != Op::input) reject("compile", {each}, "that is not a variable");
    if (std::ranges::count(from, from.back().node(), &Tensor::node) > 1)
      reject("compile", {each}, "that variable is named twice");
  }
  const auto with_arguments = [=](const Tensors& arguments) {
    expect_arguments(arguments, variables.size());
    Tensors to;
    for (const Tensor& argument : arguments) {
      const Tensor& own = variables[to.size()];
      if (argument.shape() != own.shape() || argument.dtype() != own.dtype()) {
        reject("a call", {own, argument}, "an argument has the shape and dtype of its variable");
      }
      to.push_back(parts_of(argument));
    }
    return replace_nodes(results, from, to);
  };
  return compile(with_arguments, options);
}

}  // namespace samebits

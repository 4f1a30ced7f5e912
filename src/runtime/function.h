#pragma once

#include <initializer_list>
#include <memory>

#include "backends/backend.h"
#include "graph/tensor.h"
#include "passes/options.h"
#include "runtime/calls.h"
#include "runtime/row_home.h"
#include "runtime/thread_trial.h"

namespace samebits::detail {

struct Plan;

/// A graph compiled for the scope's back end. After its first call it allocates nothing. One thread
/// at a time may call it.
class Function {
 public:
  /// None yet. It must not be called.
  Function() = default;
  explicit operator bool() const { return executable_ != nullptr; }

  /// `parameters` are placeholders. Sources that are in the back end's memory are read where they
  /// are. Constants that are elsewhere are copied once, and any other memory at every run.
  Function(const Tensors& parameters, const Tensors& outputs, const PassOptions& options = {});

  /// From a plan for the scope's back end.
  Function(const Tensors& parameters, const Tensors& outputs, const Plan& plan,
           const PassOptions& options);

  /// Takes memory for the parameters and then for the outputs. An output may share its memory with
  /// an input only if it is an element-wise function of that input, which nothing else reads.
  void run(std::span<const Region> memory, RowExecutor& executor);

  /// The same on the scope's threads, for a caller that holds the default float mode and whose
  /// memory is known to fit. Those two checks take longer than a short program.
  void run_unchecked(std::span<const Region> memory) { execute(memory, threads_); }
  void run_unchecked(std::initializer_list<Region> memory) { execute(memory, threads_); }

  /// Runs on the scope's threads.
  void operator()(std::span<const Region> memory) { run(memory, threads_); }
  void operator()(std::initializer_list<Region> memory) { run(memory, threads_); }

  /// For passes over rows that wait on the cache more than they compute.
  void keep_to_one_thread() { threads_.keep_to_one_thread(); }

  [[nodiscard]] const ProgramStorage& program() const { return program_; }

 protected:
  /// The sources that it reads from their own memory. Others of the same form may replace them.
  [[nodiscard]] const Tensors& sources() const { return sources_; }
  void read_from(Tensors sources);

 private:
  struct CallSite {
    std::unique_ptr<StageCall> call;
    std::vector<Operand> places;  // Of the operands, and then of the results.
    std::vector<Region> memory;
    std::size_t operand_count = 0;
  };

  void add_calls(const Plan& plan, const PassOptions& options);
  void run_call(CallSite& site, const Bindings& bindings);
  void execute(std::span<const Region> memory, RowExecutor& executor);
  void execute_in_arena(std::span<const Region> memory, RowExecutor& executor);
  void execute_on_copies(std::span<const Region> memory, RowExecutor& executor);
  void run_on_trial(ThreadTrial& trial);
  void run_stages(const Bindings& bindings, RowExecutor& executor);

  const Backend* backend_ = nullptr;
  Index parameter_count_ = 0;
  bool reads_elsewhere_ = false;  // Whether some of `stored_` is not the back end's.
  bool borrows_memory_ = false;
  std::vector<Index> expected_bytes_;
  Tensors sources_;
  std::vector<Buffer> stored_;
  std::vector<Region> arguments_;  // The caller's, then those of `stored_`.
  std::vector<CallSite> calls_;    // By stage.
  std::shared_ptr<RowHome> home_;
  std::vector<bool> at_home_;  // By stage: whether that runs it.
  ProgramStorage program_;
  std::unique_ptr<Executable> executable_;
  Buffer constants_;  // Where calls read them.
  Buffer arena_;
  std::vector<Buffer> partials_;
  ThreadExecutor threads_;
  std::optional<ThreadTrial> trial_;  // If threads share some of it, and it calls nothing.
};

}  // namespace samebits::detail

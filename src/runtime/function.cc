#include "runtime/function.h"

#include <algorithm>

#include "core/error.h"
#include "core/float_mode.h"
#include "core/thread_pool.h"
#include "runtime/context.h"

namespace samebits::detail {
namespace {

// A tiled stage of a program, as a pass over rows. Partial 0 is where later stages read the totals.
class StagePass final : public RowPass {
 public:
  StagePass(const Backend& backend, Executable& executable, const Stage& stage, int index,
            const Bindings& bindings, std::vector<Buffer>& spare)
      : backend_(backend),
        executable_(executable),
        stage_(stage),
        index_(index),
        bindings_(bindings),
        spare_(spare) {}

  [[nodiscard]] Size size() const override {
    return {ceil_div(stage_.rows, stage_.leaf), stage_.work, stage_.partial_bytes};
  }

  void reserve(int workers, Index partials) override {
    executable_.reserve(workers);
    if (std::ssize(spare_) < partials) spare_.resize(partials);
    for (Index i = 1; i < partials; ++i) {
      if (spare_[i].bytes < stage_.partial_bytes)
        spare_[i] = backend_.allocate(stage_.partial_bytes);
    }
  }

  void compute(Subtree leaves, Index partial, int worker) noexcept override {
    executable_.run_rows(index_, bindings_, leaves, memory_of(partial), worker);
  }

  void merge(Index left, Index right) noexcept override {
    executable_.merge(index_, memory_of(left), memory_of(right));
  }

 private:
  [[nodiscard]] Region memory_of(Index partial) const {
    return partial == 0 ? bindings_.arena.part(stage_.total_offset, stage_.partial_bytes)
                        : spare_[partial].part(0, stage_.partial_bytes);
  }

  const Backend& backend_;
  Executable& executable_;
  const Stage& stage_;
  int index_;
  const Bindings& bindings_;
  std::vector<Buffer>& spare_;
};

}  // namespace

Function::Function(const Tensors& parameters, const Tensors& outputs, const PassOptions& options)
    : backend_(context().backend) {
  const DefaultFloatMode mode;
  Tensors inputs;
  for (const Tensor& tensor : post_order(outputs)) {
    if (tensor->attributes.buffer.address == nullptr) continue;
    inputs.push_back(tensor);
    arguments_.push_back(stored_.emplace_back(tensor->attributes.buffer));
  }
  for (const Tensor& parameter : parameters) {
    ensure(parameter->op == Op::input, "a parameter is a placeholder");
    inputs.push_back(parameter);
    expected_bytes_.push_back(parameter.bytes());
  }
  for (const Tensor& output : outputs) expected_bytes_.push_back(output.bytes());
  for (const Index bytes : expected_bytes_) arguments_.push_back({nullptr, bytes});
  program_ = build_program(inputs, outputs, backend_->tile_policy(), options);
  executable_ = backend_->load(program_.view());
  arena_ = backend_->allocate(program_.arena_bytes);
}

void Function::run(std::span<const Region> memory, RowExecutor& executor) {
  const DefaultFloatMode mode;
  ensure(std::ranges::equal(memory, expected_bytes_, {}, &Region::bytes),
         "a function gets memory of the right size for each parameter and output");
  execute(memory, executor);
}

void Function::execute(std::span<const Region> memory, RowExecutor& executor) {
  for (Region* next = arguments_.data() + stored_.size(); const Region& region : memory) {
    (next++)->address = region.address;
  }
  const Bindings bindings{arguments_, arena_};
  for (int index = 0; index < std::ssize(program_.stages); ++index) {
    const Stage& stage = program_.stages[index];
    if (stage.rows == 0) {
      executable_->run_once(index, bindings,
                            stage.work < kWorkPerThread ? 1 : threads_for(stage.work));
    } else {
      StagePass pass(*backend_, *executable_, stage, index, bindings, partials_);
      executor.run(pass);
    }
  }
}

}  // namespace samebits::detail

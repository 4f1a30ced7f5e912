#include "passes/passes.h"

#include <algorithm>
#include <unordered_set>

namespace samebits::detail {

ProgramStorage build_program(const Tensors& inputs, const Tensors& outputs,
                             const TilePolicy& policy, const PassOptions& options) {
  const bool has_rows = std::ranges::any_of(
      inputs, [](const Tensor& input) { return input->attributes.axis != kNoAxis; });
  Tensors finished;
  std::unordered_set<const Node*> taken;
  for (const Tensor& output : rewrite(outputs, options.rewrite)) {
    // Each output needs an instruction of its own, and a total over rows is made in a partial.
    const bool may_be_total = has_rows && output->kind() > Kind::map;
    const bool writes_itself = !options.canonical_nan && output->kind() >= Kind::concatenate &&
                               !may_be_total && taken.insert(output.node()).second;
    finished.push_back(writes_itself ? output : Tensor(Op::canonical, {output}));
  }
  Plan plan = make_plan(inputs, finished);
  tile_rows(plan, options.tile);
  verify(plan, After::tiling);
  if (options.fuse) fuse(plan);
  verify(plan, After::fusion);
  plan_memory(plan, policy);
  verify(plan, After::memory);
  return emit(plan);
}

}  // namespace samebits::detail

#include "passes/passes.h"

namespace samebits::detail {

ProgramStorage build_program(const Tensors& inputs, const Tensors& outputs,
                             const TilePolicy& policy, const PassOptions& options) {
  // This gives one NaN on every processor, and gives each output a node of its own to write it.
  Tensors finished;
  for (const Tensor& output : rewrite(outputs, options.rewrite)) {
    finished.push_back({Op::canonical, {output}});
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

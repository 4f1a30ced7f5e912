// The compiler. No pass changes a bit of any result.
#pragma once

#include "passes/plan.h"

namespace samebits::detail {

/// Which passes run. Tests turn the first three off to show that they change nothing.
struct PassOptions {
  bool rewrite = true;
  bool tile = true;
  bool fuse = true;
  /// Without it, a NaN's sign and payload may differ between processors, and an output that is not
  /// element-wise takes one instruction less. It is for results that are never shown.
  bool canonical_nan = true;
};

/// Runs the passes below in order, with `verify` after each. The program's arguments are `inputs`,
/// then `outputs`, each dense and row-major.
ProgramStorage build_program(const Tensors& inputs, const Tensors& outputs,
                             const TilePolicy& policy, const PassOptions& options = {});

/// Applies the rules that later passes rely on and, with `optimise`, those that save work. Equal
/// subexpressions become one node.
Tensors rewrite(const Tensors& outputs, bool optimise);

/// Cuts the graph into stages, each either run once or, with `tile`, a pass over one set of rows.
void tile_rows(Plan& plan, bool tile);

/// Joins each element-wise value to the element-wise instruction that alone reads it.
void fuse(Plan& plan);

/// Chooses the tile heights, and gives every value its place and strides, reusing dead memory.
void plan_memory(Plan& plan, const TilePolicy& policy);

ProgramStorage emit(const Plan& plan);

enum class After : std::uint8_t { tiling, fusion, memory };

/// Throws if the plan breaks an invariant that should hold by now.
void verify(const Plan& plan, After pass);

}  // namespace samebits::detail

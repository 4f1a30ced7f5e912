#pragma once

#include "samebits/compile.h"

namespace samebits::detail {

/// Computes graphs of constants. A result that holds one number everywhere comes back as `full`,
/// and any other constant as itself.
using Evaluator = Tensors (*)(const Tensors& graphs);

/// Which passes run. Tests turn the first three off to show that they change nothing.
struct PassOptions {
  Rewrites rewrites = Rewrites::exact;
  bool tile = true;
  bool fuse = true;
  /// Without it, a NaN's sign and payload may differ between processors, and an output that is not
  /// element-wise takes one instruction less. It is for results that are never shown.
  bool canonical_nan = true;
  bool find_rows = false;  ///< Takes any long axis for rows, besides those that are declared.
  Evaluator evaluator = nullptr;  ///< With one, constants are folded.
  /// Whether an output is an array of the rows' home, so that each process may write its own rows.
  bool writes_rows = false;
  bool is_body = false;  ///< Of a loop or a branch, whose outputs may replace its parameters.
  /// Whether intermediates lie in the thread's `Scratch`, for a caller that keeps many programs.
  bool borrows_memory = false;
  bool tiles_bodies = true;  ///< Not where the caller's loops already go by blocks.
};

}  // namespace samebits::detail

// A graph of one row, as a graph of many with the same bits.
#pragma once

#include <string_view>
#include <vector>

#include "graph/body.h"

namespace samebits::detail {

/// One that stands for any of `rows`, which are an operand of the operation `name`.
Tensor placeholder_for_row(std::string_view name, const Tensor& rows);

/// `x`, repeated along a new first axis.
Tensor for_each_of(Index count, const Tensor& x);

/// Given `results` as a graph of the placeholders `row`, their values for all the rows of `rows`,
/// along a new first axis. One that is the same for every row is returned as it is.
Tensors for_all_rows(const Tensors& results, const Tensors& row, const Tensors& rows);

/// The body in which the parameters that vary, and the results that they reach, have that axis.
Body for_all_rows(const Body& body, const std::vector<bool>& varies, Index count);

/// Whether `given`, from one of those two, has the axis that `own` lacks.
inline bool has_rows(const Tensor& given, const Tensor& own) { return given.rank() > own.rank(); }

/// `given`, with that axis if it has none yet.
inline Tensor with_rows(const Tensor& given, const Tensor& own, Index count) {
  return has_rows(given, own) ? given : for_each_of(count, given);
}

/// Which of `given` have it.
std::vector<bool> which_have_rows(const Tensors& given, const Tensors& own);

/// All the results of a loop or a branch, for operands of which some have it.
Tensors batched_control(const Tensor& node, const Tensors& operands, Index count);

}  // namespace samebits::detail

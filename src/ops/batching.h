#pragma once

#include "graph/tensor.h"

namespace samebits::detail {

/// Given `result` as a graph of the placeholder `row`, its value for every row of `rows` at once,
/// with the same bits. The empty handle if the graph calls the host, or would have too many axes.
Tensor for_all_rows(const Tensor& result, const Tensor& row, const Tensor& rows);

}  // namespace samebits::detail

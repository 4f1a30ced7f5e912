// Loops and branches as nodes. Each function is traced once, and may capture any tensor. No dtype
// is complex, and none is converted: a body must give states of the shapes and dtypes that it
// takes.
#pragma once

#include <functional>
#include <span>

#include "graph/tensor.h"

namespace samebits::detail {

using ListFunction = std::function<Tensors(const Tensors&)>;

/// `step` takes the states and then a row of each of `rows`, and gives the next states and then any
/// results. Returns the last states and then the stacked results.
Tensors make_scan(const ListFunction& step, const Tensors& starts, const Tensors& rows,
                  Index length, bool reverse);

/// Takes steps for as long as the first state, one bool, holds. Returns the last states.
Tensors make_flagged_loop(const ListFunction& step, const Tensors& starts);

/// The same for as long as `condition`, one number, is not 0.
Tensors make_while(const ListFunction& condition, const ListFunction& step, const Tensors& starts);

/// The results of the branch that `index`, one integer, chooses. It is moved into range.
Tensors make_switch(const Tensor& index, std::span<const ListFunction> branches,
                    const Tensors& operands);

/// One list after another.
Tensors joined(Tensors first, const Tensors& second);

}  // namespace samebits::detail

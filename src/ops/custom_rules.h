// Derivative rules of the user's.
#pragma once

#include "ops/control.h"

namespace samebits::detail {

/// Takes a function's arguments and a cotangent of each result, and gives one of each argument.
using PullBack = std::function<Tensors(const Tensors& arguments, const Tensors& cotangents)>;

/// The results of `function`, differentiated by `pull_back`.
Tensors with_custom_rule(const ListFunction& function, PullBack pull_back,
                         const Tensors& arguments);

/// Whether it is the node that holds such a rule. Its operands are its value, the arguments, and
/// what the rule captures.
bool has_custom_rule(const Tensor& tensor);

/// The cotangents of the arguments of such a node.
Tensors pull_back_by_custom_rule(const Tensor& node, const Tensor& cotangent);

/// The same node, for operands of which some have rows along a new first axis.
Tensor batched_custom_rule(const Tensor& node, Tensors operands, Index count);

}  // namespace samebits::detail

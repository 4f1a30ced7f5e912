// The derivatives of loops and branches are loops and branches, so they have derivatives too.
#pragma once

#include "graph/body.h"

namespace samebits::detail {

/// What has reached each result of a node. The empty handle stands for zeros, or for no mask.
struct Seeds {
  Tensors cotangents;
  Tensors masks;  ///< As in `Usage`.
};

/// A reverse pass over a body. It gives the cotangent of each tensor of `wrt`.
using BodyPass =
    std::function<Tensors(const Tensors& outputs, const Seeds& seeds, const Tensors& wrt)>;

/// The cotangent of each operand, or the empty handle. `slopes` has, for each result, the operands
/// by which it has one, and `varying` those whose cotangents are wanted.
Tensors pull_back_control(const Tensor& node, const Seeds& seeds,
                          const std::vector<OperandSet>& slopes, const OperandSet& varying,
                          const BodyPass& pass);

}  // namespace samebits::detail

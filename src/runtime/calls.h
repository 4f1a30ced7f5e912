// The stages that the runtime runs itself: callbacks, loops and branches.
#pragma once

#include <memory>
#include <span>

#include "core/buffer.h"
#include "graph/tensor.h"
#include "passes/options.h"

namespace samebits::detail {

class StageCall {
 public:
  virtual ~StageCall() = default;

  /// Each is dense. A result shares no memory, but for one that updates an operand.
  virtual void run(std::span<const Region> operands, std::span<const Region> results) = 0;
};

/// `results` has the numbers of those that are wanted, in the order in which `run` gets them.
std::unique_ptr<StageCall> make_call(const Tensor& node, const std::vector<int>& results,
                                     PassOptions options);

}  // namespace samebits::detail

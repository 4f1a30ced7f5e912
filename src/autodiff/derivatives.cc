#include "autodiff/derivatives.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "autodiff/cotangent.h"
#include "autodiff/rules.h"
#include "graph/primitives.h"
#include "ops/ops.h"

namespace samebits::detail {
namespace {

bool has_slope(const Tensor& tensor) {
  const Op op = tensor->op;
  return is_float(tensor.dtype()) && op != Op::stop_gradient && op != Op::round && op != Op::less &&
         op != Op::equal;
}

class ReversePass {
 public:
  ReversePass(const Tensors& outputs, const Tensors& wrt) {
    for (const Tensor& tensor : wrt) cotangents_.try_emplace(tensor.node());
    const auto is_marked = [&](const Tensor& tensor) { return varies(tensor); };
    order_ = post_order(outputs, older_than(wrt));
    for (const Tensor& tensor : order_) {
      if (has_slope(tensor) && std::ranges::any_of(tensor->operands, is_marked)) {
        cotangents_.try_emplace(tensor.node());
      }
    }
  }

  Tensors run(const Tensors& outputs, const Tensors& cotangents, Tensors wrt) {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (cotangents[i] && varies(outputs[i])) of(outputs[i]).add(cotangents[i], false);
    }
    for (const Tensor& tensor : std::views::reverse(order_)) {
      if (const Tensor incoming = varies(tensor) ? of(tensor).total() : Tensor())
        pass_back(tensor, incoming);
    }
    for (Tensor& tensor : wrt) {
      const Tensor total = of(tensor).total();
      tensor = total ? total : zeros_like(tensor);
    }
    return wrt;
  }

 private:
  [[nodiscard]] bool varies(const Tensor& tensor) const {
    return cotangents_.contains(tensor.node());
  }
  Cotangent& of(const Tensor& tensor) { return cotangents_[tensor.node()]; }

  void pass_back(const Tensor& tensor, const Tensor& incoming) {
    const Attributes& attributes = tensor->attributes;
    Index start = 0;
    for (int i = 0; i < std::ssize(tensor->operands); ++i) {
      const Tensor& operand = tensor->operands[i];
      if (tensor->op == Op::concatenate) {
        const Index first = std::exchange(start, start + operand.shape()[attributes.axis]);
        if (varies(operand)) of(operand).add(slice(incoming, attributes.axis, first, start), false);
      } else if (!varies(operand)) {
        continue;
      } else if (tensor->op == Op::slice) {
        of(operand).add_part(incoming, attributes, operand.shape());
      } else if (const Tensor term = derivative_rule(tensor, incoming, i)) {
        of(operand).add(term, term.node() != incoming.node());
      }
    }
  }

  Tensors order_;
  // Holds the nodes that vary. It is only looked up, so its own order reaches no result.
  std::unordered_map<const Node*, Cotangent> cotangents_;
};

}  // namespace

Tensors pull_back(const Tensors& outputs, const Tensors& cotangents, const Tensors& wrt) {
  return ReversePass(outputs, wrt).run(outputs, cotangents, wrt);
}

// The pull-back is linear in its cotangents, and pulling back through it transposes it again. That
// leaves the graph that forward rules would have built, without the stand-ins, so each derivative
// rule is written once.
Tensors push_forward(const Tensors& outputs, const Tensors& wrt, const Tensors& tangents) {
  Tensors stand_ins = outputs;
  for (Tensor& each : stand_ins) each = placeholder(each.dtype(), each.shape());
  return pull_back(pull_back(outputs, stand_ins, wrt), tangents, stand_ins);
}

Tensors gradients(const Tensor& output, const Tensors& wrt) {
  return pull_back({output}, {ones_like(output)}, wrt);
}

}  // namespace samebits::detail

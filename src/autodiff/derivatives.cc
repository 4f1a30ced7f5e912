#include "autodiff/derivatives.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "autodiff/cotangent.h"
#include "autodiff/guards.h"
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

// The condition of a `where` passes no derivative on.
auto sloping_operands(const Tensor& tensor) {
  return std::span(tensor->operands).subspan(tensor->op == Op::where ? 1 : 0);
}

class ReversePass {
 public:
  ReversePass(const Tensors& outputs, const Tensors& wrt, std::optional<Guards::Graph> guarded) {
    for (const Tensor& tensor : wrt) cotangents_.try_emplace(tensor.node());
    const auto is_marked = [this](const Tensor& tensor) { return varies(tensor); };
    if (guarded) guards_.emplace(*guarded, is_marked);
    order_ = post_order(outputs, older_than(wrt));
    for (const Tensor& tensor : order_) {
      if (has_slope(tensor) && std::ranges::any_of(sloping_operands(tensor), is_marked)) {
        cotangents_.try_emplace(tensor.node());
      }
    }
  }

  // The result is linear in cotangents that only stand in for others, so no guard may read them.
  Tensors run(const Tensors& outputs, const Tensors& cotangents, Tensors wrt,
              bool are_stand_ins = false) {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (!cotangents[i] || !varies(outputs[i])) continue;
      of(outputs[i]).add(cotangents[i], false);
      if (guards_) guards_->seed(outputs[i], are_stand_ins ? Tensor() : cotangents[i]);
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
    if (guards_) guards_->enter(tensor);
    const Attributes& attributes = tensor->attributes;
    Index start = 0;
    for (int i = 0; i < std::ssize(tensor->operands); ++i) {
      const Tensor& operand = tensor->operands[i];
      if (tensor->op == Op::concatenate) {
        const Index first = std::exchange(start, start + operand.shape()[attributes.axis]);
        if (!varies(operand)) continue;
        of(operand).add(slice(incoming, attributes.axis, first, start), false);
        if (guards_) guards_->pass_through_join(operand, attributes.axis, first);
      } else if (!varies(operand)) {
        continue;
      } else if (tensor->op == Op::slice) {
        of(operand).add_part(incoming, attributes, operand.shape());
        if (guards_) guards_->pass_through_slice(tensor);
      } else if (guards_) {
        const auto [term, target] = guards_->pass_back(tensor, incoming, i);
        if (term.value) of(target).add(term.value, term.is_new);
      } else if (const Tensor term = derivative_rule(tensor, incoming, i)) {
        of(operand).add(term, term.node() != incoming.node());
      }
    }
  }

  Tensors order_;
  std::optional<Guards> guards_;
  // Holds the nodes that vary. It is only looked up, so its own order reaches no result.
  std::unordered_map<const Node*, Cotangent> cotangents_;
};

}  // namespace

Tensors pull_back(const Tensors& outputs, const Tensors& cotangents, const Tensors& wrt) {
  return ReversePass(outputs, wrt, Guards::Graph::any).run(outputs, cotangents, wrt);
}

// The pull-back is linear in its cotangents, and pulling back through it transposes it again. That
// leaves the graph that forward rules would have built, without the stand-ins, so each derivative
// rule is written once.
Tensors push_forward(const Tensors& outputs, const Tensors& wrt, const Tensors& tangents) {
  Tensors stand_ins = outputs;
  for (Tensor& each : stand_ins) each = placeholder(each.dtype(), each.shape());
  const Tensors pulled =
      ReversePass(outputs, wrt, Guards::Graph::any).run(outputs, stand_ins, wrt, true);
  return ReversePass(pulled, stand_ins, Guards::Graph::transposed).run(pulled, tangents, stand_ins);
}

Tensors gradients(const Tensor& output, const Tensors& wrt) {
  return ReversePass({output}, wrt, std::nullopt).run({output}, {ones_like(output)}, wrt);
}

}  // namespace samebits::detail

#include "autodiff/derivatives.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "autodiff/control_rules.h"
#include "autodiff/cotangent.h"
#include "autodiff/guards.h"
#include "autodiff/rules.h"
#include "core/error.h"
#include "graph/primitives.h"
#include "ops/custom_rules.h"
#include "ops/ops.h"

namespace samebits::detail {
namespace {

bool has_slope(const Tensor& tensor) {
  const Op op = tensor->op;
  return is_float(tensor.dtype()) && op != Op::stop_gradient && op != Op::round && op != Op::less &&
         op != Op::equal;
}

// The condition of a `where` or of a loop passes no derivative on.
bool has_slope_by(const Tensor& tensor, int operand) {
  const bool has_condition =
      tensor->op == Op::where || (tensor->kind() == Kind::control && tensor->op != Op::scan);
  return has_slope(tensor) && (operand > 0 || !has_condition);
}

// NOLINTBEGIN(misc-no-recursion): it goes as deep as bodies are nested.
class ReversePass {
 public:
  ReversePass(const Tensors& outputs, const Tensors& wrt, std::optional<Guards::Graph> guarded)
      : guarded_(guarded) {
    for (const Tensor& tensor : wrt) cotangents_.try_emplace(tensor.node());
    if (guarded) guards_.emplace(*guarded, [this](const Tensor& tensor) { return varies(tensor); });
    order_ = post_order(outputs, older_than(wrt));
    for (const Tensor& tensor : order_) mark(tensor);
  }

  // The outputs ignore the elements for which their masks are 0. The result is linear in cotangents
  // that only stand in for others, so those may not serve as masks.
  Tensors run(const Tensors& outputs, const Seeds& seeds, Tensors wrt) {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (!seeds.cotangents[i] || !varies(outputs[i])) continue;
      of(outputs[i]).add(seeds.cotangents[i], false);
      if (guards_) guards_->seed(outputs[i], seeds.masks[i]);
    }
    for (const Tensor& tensor : std::views::reverse(order_)) {
      if (controls_.contains(tensor.node())) pass_through_bodies(tensor);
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
  // A loop or a branch with an operand that varies.
  struct Varying {
    OperandSet operands;
    std::vector<OperandSet> slopes;
    Seeds seeds;
  };

  void mark(const Tensor& tensor) {
    OperandSet operands;
    bool any = false;
    for (int i = 0; i < std::ssize(tensor->operands); ++i) {
      if (!has_slope_by(tensor, i) || !varies(tensor->operands[i])) continue;
      any = true;
      if (tensor->kind() == Kind::control) operands.insert(i);
    }
    if (any && tensor->kind() == Kind::control) {
      const Tensors none(control_of(tensor).result_count());
      controls_[tensor.node()] = {operands, dependencies(tensor, has_slope_by), {none, none}};
    } else if (any && tensor->op == Op::result) {
      const Varying& own = controls_[tensor->operands[0].node()];
      any = own.slopes[tensor->attributes.start].meets(own.operands);
    }
    if (any) cotangents_.try_emplace(tensor.node());
  }

  // Several nodes may stand for one result.
  void seed_result(const Tensor& result, const Tensor& incoming) {
    Seeds& seeds = controls_[result->operands[0].node()].seeds;
    Tensor& total = seeds.cotangents[result->attributes.start];
    seeds.masks[result->attributes.start] = guards_ && !total ? guards_->mask() : Tensor();
    total = total ? total + incoming : incoming;
  }

  void pass_through_bodies(const Tensor& node) {
    const Varying& own = controls_[node.node()];
    if (std::ranges::all_of(own.seeds.cotangents, std::logical_not())) return;
    const auto pass = [&](const Tensors& outputs, const Seeds& seeds, const Tensors& wrt) {
      return ReversePass(outputs, wrt, guarded_).run(outputs, seeds, wrt);
    };
    add_terms(pull_back_control(node, own.seeds, own.slopes, own.operands, pass), node->operands);
  }

  // The value is computed from constant copies of the arguments, so only what it captures can vary.
  void pass_through_rule(const Tensor& node, const Tensor& incoming) {
    if (varies(node->operands[0])) {
      fail(
          "custom_vjp: the function captures a tensor that is being differentiated, and of which "
          "its rule knows nothing\nPass it as an argument.");
    }
    add_terms(pull_back_by_custom_rule(node, incoming), std::span(node->operands).subspan(1));
  }

  void add_terms(const Tensors& terms, std::span<const Tensor> operands) {
    for (std::size_t i = 0; i < terms.size(); ++i) {
      const Tensor& operand = operands[i];
      if (!terms[i] || !varies(operand)) continue;
      if (!guards_) {
        of(operand).add(terms[i], false);
      } else if (const auto [term, target] = guards_->pass_from_body(terms[i], operand); target) {
        of(target).add(term.value, term.is_new);
      }
    }
  }

  [[nodiscard]] bool varies(const Tensor& tensor) const {
    return cotangents_.contains(tensor.node());
  }
  Cotangent& of(const Tensor& tensor) { return cotangents_[tensor.node()]; }

  void pass_back(const Tensor& tensor, const Tensor& incoming) {
    if (guards_) guards_->enter(tensor);
    if (tensor->op == Op::result) return seed_result(tensor, incoming);
    if (has_custom_rule(tensor)) return pass_through_rule(tensor, incoming);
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
  std::optional<Guards::Graph> guarded_;
  std::optional<Guards> guards_;
  // Holds the nodes that vary. It is only looked up, so its own order reaches no result.
  std::unordered_map<const Node*, Cotangent> cotangents_;
  std::unordered_map<const Node*, Varying> controls_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Tensors pull_back(const Tensors& outputs, const Tensors& cotangents, const Tensors& wrt) {
  return ReversePass(outputs, wrt, Guards::Graph::any).run(outputs, {cotangents, cotangents}, wrt);
}

// The pull-back is linear in its cotangents, and pulling back through it transposes it again. That
// leaves the graph that forward rules would have built, without the stand-ins, so each derivative
// rule is written once.
Tensors push_forward(const Tensors& outputs, const Tensors& wrt, const Tensors& tangents) {
  Tensors stand_ins = outputs;
  for (Tensor& each : stand_ins) each = placeholder(each.dtype(), each.shape());
  const Tensors pulled = ReversePass(outputs, wrt, Guards::Graph::any)
                             .run(outputs, {stand_ins, Tensors(outputs.size())}, wrt);
  return ReversePass(pulled, stand_ins, Guards::Graph::transposed)
      .run(pulled, {tangents, tangents}, stand_ins);
}

Tensors gradients(const Tensor& output, const Tensors& wrt) {
  return ReversePass({output}, wrt, std::nullopt)
      .run({output}, {{ones_like(output)}, Tensors(1)}, wrt);
}

}  // namespace samebits::detail

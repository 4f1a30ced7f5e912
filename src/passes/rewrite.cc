#include <algorithm>
#include <string>
#include <unordered_map>

#include "passes/passes.h"
#include "passes/rules.h"

namespace samebits::detail {
namespace {

// Equal for nodes that compute the same thing. Addresses are only compared, never ordered.
std::string identity_of(const Tensor& tensor) {
  std::string key;
  const auto add = [&](const auto& item) {
    key.append(reinterpret_cast<const char*>(&item), sizeof item);
  };
  const auto add_all = [&](const auto& items) {
    add(items.size());
    for (const auto& item : items) add(item);
  };
  const Attributes& attributes = tensor->attributes;
  add(tensor->op);
  add(tensor->dtype);
  add_all(tensor.shape());
  add(std::array<Index, 4>{attributes.axis, attributes.start, attributes.leaf, attributes.upper});
  add_all(attributes.order);
  add_all(attributes.values);
  for (const Tensor& operand : tensor->operands) add(std::bit_cast<std::uintptr_t>(operand.node()));
  return key;
}

class Rewriter {
 public:
  explicit Rewriter(bool optimise) : optimise_(optimise) {}

  Tensors run(const Tensors& outputs) {
    for (const Tensor& tensor : post_order(outputs)) settle(tensor);
    Tensors results;
    for (const Tensor& output : outputs) results.push_back(settle(output));
    return results;
  }

 private:
  // The final form of `tensor`. The walk settles operands first, so the recursion goes only as deep
  // as the few nodes that a rule makes.
  Tensor settle(const Tensor& tensor) {  // NOLINT(misc-no-recursion)
    if (const auto found = settled_.find(tensor.node()); found != settled_.end()) {
      return found->second.after;
    }
    Tensors operands;
    for (const Tensor& operand : tensor->operands) operands.push_back(settle(operand));
    Tensor result = tensor;
    if (!std::ranges::equal(operands, tensor->operands, {}, &Tensor::node, &Tensor::node))
      result = {tensor->op, std::move(operands), tensor->attributes};
    if (const Tensor replacement = apply_first_rule(result)) {
      result = settle(replacement);
    } else if (optimise_ && result->op != Op::input) {
      result = distinct_.try_emplace(identity_of(result), result).first->second;
    }
    settled_[tensor.node()] = {tensor, result};
    settled_[result.node()] = {result, result};
    return result;
  }

  [[nodiscard]] Tensor apply_first_rule(const Tensor& tensor) const {
    for (const Rule& rule : rewrite_rules()) {
      if (!rule.required && !optimise_) continue;
      if (Tensor replacement = rule.apply(tensor)) return replacement;
    }
    return {};
  }

  struct Change {
    Tensor before;  // Held, so that no later node takes its address.
    Tensor after;
  };

  bool optimise_;
  std::unordered_map<const Node*, Change> settled_;
  std::unordered_map<std::string, Tensor> distinct_;
};

}  // namespace

Tensors rewrite(const Tensors& outputs, bool optimise) { return Rewriter(optimise).run(outputs); }

}  // namespace samebits::detail

#include <algorithm>
#include <string>
#include <unordered_map>
#include <utility>

#include "core/interruption.h"
#include "graph/equal_nodes.h"
#include "passes/passes.h"
#include "passes/rules.h"

namespace samebits::detail {
namespace {

// One walk, operands first, after which no rule applies that needs no count of users.
class Round {
 public:
  Round(const PassOptions& options, RuleCounts* counts)
      : level_(static_cast<Level>(options.rewrites)),
        is_users_(options.find_rows),
        counts_(counts) {}

  Tensors run(Tensors outputs, bool count_users) {
    const Tensors order = post_order(outputs);
    if (count_users) {
      for (const Tensor& output : outputs) ++users_[output.node()];
      for (const Tensor& tensor : order) {
        for (const Tensor& operand : tensor->operands) ++users_[operand.node()];
      }
    }
    for (const Tensor& tensor : order) settle(tensor);
    for (Tensor& output : outputs) output = settle(output);
    if (counts_ != nullptr && level_ > Level::required) count_dead(order, outputs);
    return outputs;
  }

 private:
  // The final form of `tensor`. The walk settles operands first, so the recursion goes only as deep
  // as the few nodes that a rule makes.
  Tensor settle(const Tensor& tensor) {  // NOLINT(misc-no-recursion)
    if (const auto found = settled_.find(tensor.node()); found != settled_.end()) {
      return found->second.after;
    }
    stop_if_interrupted();
    Tensors operands;
    for (const Tensor& operand : tensor->operands) operands.push_back(settle(operand));
    Tensor result = tensor;
    if (!same_nodes(operands, tensor->operands))
      result = {tensor->op, std::move(operands), tensor->attributes};
    if (const Tensor replacement = apply_first_rule({result, owned_operands(tensor)})) {
      result = settle(replacement);
    } else if (level_ > Level::required) {
      const Tensor first = distinct_.first_like(result);
      if (first.node() != result.node()) count("common subexpression");
      result = first;
    }
    settled_[tensor.node()] = {tensor, result};
    settled_[result.node()] = {result, result};
    return result;
  }

  [[nodiscard]] std::array<bool, 2> owned_operands(const Tensor& original) const {
    if (!users_.contains(original.node()) || original->operands.empty()) return {};
    return {users_.at(original->operands[0].node()) == 1,
            original->operands.size() > 1 && users_.at(original->operands[1].node()) == 1};
  }

  Tensor apply_first_rule(const Match& match) {
    for (const Rule& rule : rewrite_rules()) {
      if (rule.level > level_ || (rule.may_mix_rows && !is_users_)) continue;
      if (Tensor replacement = rule.apply(match)) {
        count(rule.name);
        return replacement;
      }
    }
    return {};
  }

  void count(std::string_view name) {
    if (counts_ != nullptr) ++(*counts_)[std::string(name)];
  }

  // Those whose last user a rule took away.
  void count_dead(const Tensors& before, const Tensors& outputs) {
    std::unordered_map<const Node*, bool> seen;
    for (const Tensor& tensor : post_order(outputs)) seen[tensor.node()] = true;
    for (const Tensor& tensor : before) {
      if (!std::exchange(seen[settle(tensor).node()], true)) count("dead node");
    }
  }

  struct Change {
    Tensor before;  // Held, so that no later node takes its address.
    Tensor after;
  };

  Level level_;
  bool is_users_;
  RuleCounts* counts_;
  std::unordered_map<const Node*, Change> settled_;
  DistinctNodes distinct_;
  std::unordered_map<const Node*, int> users_;
};

static_assert(static_cast<Level>(Rewrites::exact) == Level::exact &&
              static_cast<Level>(Rewrites::algebraic) == Level::algebraic);

// Whether a rule that needs a count of users might apply.
bool counts_users(const Tensors& graph, Rewrites rewrites) {
  if (rewrites != Rewrites::exact) return rewrites == Rewrites::algebraic;
  return std::ranges::any_of(post_order(graph), [](const Tensor& tensor) {
    if (tensor->op != Op::transpose) return tensor->op == Op::argsort;
    const Tensor& inner = tensor->operands[0];
    return (inner->op == Op::add ? inner->operands[0] : inner)->op == Op::matmul;
  });
}

Tensors apply_rules(const Tensors& outputs, const PassOptions& options, RuleCounts* counts) {
  const bool folds = options.evaluator != nullptr && options.rewrites != Rewrites::none;
  Tensors graph = outputs;
  for (;;) {
    graph = Round(options, counts).run(graph, false);
    Tensors next = folds ? fold_constants(graph, options.evaluator, counts) : graph;
    if (same_nodes(next, graph) && counts_users(graph, options.rewrites)) {
      next = Round(options, counts).run(graph, true);
    }
    if (same_nodes(next, graph)) return graph;
    graph = std::move(next);
  }
}

}  // namespace

Tensors rewrite(const Tensors& outputs, const PassOptions& options, RuleCounts* counts) {
  Tensors graph = apply_rules(outputs, options, counts);
  const auto has_body = [](const Tensor& tensor) { return tensor->kind() == Kind::control; };
  if (std::ranges::none_of(post_order(graph), has_body)) return graph;
  return with_dense_control_operands(apply_rules(prune_bodies(graph), options, counts));
}

}  // namespace samebits::detail

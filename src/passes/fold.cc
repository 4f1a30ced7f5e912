#include <algorithm>
#include <unordered_map>

#include "passes/passes.h"

namespace samebits::detail {
namespace {

// A folded value is kept for as long as the program. So it must be small, or not much larger than
// the constant that it comes from: a row is computed faster than it is read.
constexpr Index kSmallFold = 4096;
constexpr Index kMostGrowth = 4;

}  // namespace

Tensors constant_parts(const Tensors& outputs, const Tensors& fixed) {
  // Holds the nodes that depend on constants alone, each with the size of the largest of those.
  std::unordered_map<const Node*, Index> origins;
  const auto is_constant = [&](const Tensor& tensor) { return origins.contains(tensor.node()); };
  for (const Tensor& input : fixed) origins[input.node()] = input.size();
  for (const Tensor& tensor : post_order(outputs)) {
    if (tensor->op == Op::input || tensor->op == Op::host || tensor->kind() == Kind::control)
      continue;
    if (!std::ranges::all_of(tensor->operands, is_constant)) continue;
    Index largest = tensor->op == Op::constant ? tensor.size() : 0;
    for (const Tensor& operand : tensor->operands)
      largest = std::max(largest, origins[operand.node()]);
    origins[tensor.node()] = largest;
  }
  // `canonical` is there to make a copy. A constant is looked at in case it holds only one number.
  const auto folds = [&](const Tensor& tensor) {
    if (!is_constant(tensor) || tensor->kind() == Kind::view || tensor->op == Op::canonical ||
        tensor->op == Op::input)
      return false;
    if (tensor->op == Op::constant) return tensor.size() > 0 && !uniform_value(tensor);
    return tensor.size() <= std::max(kSmallFold, kMostGrowth * origins[tensor.node()]);
  };
  Tensors candidates = post_order(outputs, folds);
  std::erase_if(candidates, std::not_fn(folds));
  return candidates;
}

Tensors fold_constants(const Tensors& outputs, Evaluator evaluator, RuleCounts* counts) {
  const Tensors candidates = constant_parts(outputs, {});
  const Tensors results = evaluator(candidates);

  Tensors from;
  Tensors to;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i].node() == candidates[i].node()) continue;
    from.push_back(candidates[i]);
    to.push_back(results[i]);
    if (counts != nullptr) ++(*counts)["fold constants"];
  }
  return from.empty() ? outputs : replace_nodes(outputs, from, to);
}

}  // namespace samebits::detail

#include "autodiff/reverse.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "autodiff/rules.h"
#include "graph/shape_rules.h"
#include "ops/ops.h"

namespace samebits::detail {

Tensors vjp(const Tensor& output, const Tensor& cotangent, const Tensors& wrt) {
  if (output.shape() != cotangent.shape()) reject("vjp", {output, cotangent}, "the shapes differ");
  const Tensors order = post_order({output});

  // Holds the nodes that depend on `wrt`. It is only looked up, so its own order reaches no result.
  std::unordered_map<const Node*, Tensor> cotangents;
  const auto varies = [&](const Tensor& tensor) { return cotangents.contains(tensor.node()); };
  for (const Tensor& tensor : wrt) cotangents.try_emplace(tensor.node());
  for (const Tensor& tensor : order) {
    if (std::ranges::any_of(tensor->operands, varies)) cotangents.try_emplace(tensor.node());
  }

  cotangents[output.node()] = cotangent;
  for (const Tensor& tensor : std::views::reverse(order)) {
    const Tensor incoming = varies(tensor) ? cotangents[tensor.node()] : Tensor();
    if (!incoming) continue;
    const Tensors& operands = tensor->operands;
    for (int i = 0; i < std::ssize(operands); ++i) {
      if (!varies(operands[i])) continue;
      if (const Tensor term = pull_back(tensor, incoming, i)) {
        Tensor& total = cotangents[operands[i].node()];
        total = total ? total + term : term;
      }
    }
  }

  Tensors results;
  for (const Tensor& tensor : wrt) {
    const Tensor& total = cotangents[tensor.node()];
    results.push_back(total ? total : full(tensor.dtype(), tensor.shape(), 0));
  }
  return results;
}

Tensors grad(const Tensor& output, const Tensors& wrt) {
  return vjp(output, full(output.dtype(), output.shape(), 1), wrt);
}

}  // namespace samebits::detail

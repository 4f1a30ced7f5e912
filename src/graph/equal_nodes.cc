#include "graph/equal_nodes.h"

#include <algorithm>

#include "graph/primitives.h"

namespace samebits::detail {
namespace {

bool commutes(Op op) {
  return op == Op::add || op == Op::multiply || op == Op::fma || op == Op::equal || op == Op::dot;
}

// Equal for nodes that compute the same thing. The order of addresses only spells the key: of equal
// nodes, the first in the walk is kept.
std::string identity_of(const Tensor& tensor) {
  std::string key;
  append_operation(key, tensor);
  const Tensors& operands = tensor->operands;
  const auto address = [&](std::size_t i) {
    return std::bit_cast<std::uintptr_t>(operands[i].node());
  };
  const bool swapped = commutes(tensor->op) && address(1) < address(0);
  for (std::size_t i = 0; i < operands.size(); ++i)
    append_bytes(key, address(swapped && i < 2 ? 1 - i : i));
  return key;
}

}  // namespace

void append_operation(std::string& key, const Tensor& tensor) {
  const auto append_all = [&](const auto& items) {
    append_bytes(key, items.size());
    for (const auto& item : items) append_bytes(key, item);
  };
  const Attributes& attributes = tensor->attributes;
  append_bytes(key, tensor->op);
  append_bytes(key, tensor->dtype);
  append_all(tensor.shape());
  append_bytes(key, std::array<Index, 4>{attributes.axis, attributes.start, attributes.leaf,
                                         attributes.upper});
  append_bytes(key, attributes.transposed);
  append_bytes(key, std::array{std::bit_cast<std::uintptr_t>(attributes.rule),
                               std::bit_cast<std::uintptr_t>(attributes.host.get()),
                               std::bit_cast<std::uintptr_t>(attributes.control.get())});
  append_all(attributes.strides);
  append_all(attributes.order);
  append_all(attributes.values);
}

bool same_nodes(const Tensors& a, const Tensors& b) {
  return std::ranges::equal(a, b, {}, &Tensor::node, &Tensor::node);
}

Tensor DistinctNodes::first_like(const Tensor& tensor) {
  if (tensor->op == Op::input || tensor->in_memory()) return tensor;
  return firsts_.try_emplace(identity_of(tensor), tensor).first->second;
}

Tensors share_equal_nodes(Tensors roots, const NodeTest& stays) {
  DistinctNodes distinct;
  std::unordered_map<const Node*, Tensor> shared;
  const auto all_shared = [&](Tensors tensors) {
    for (Tensor& tensor : tensors) tensor = shared[tensor.node()];
    return tensors;
  };
  for (const Tensor& tensor : post_order(roots, stays)) {
    Tensor& own = shared[tensor.node()] = tensor;
    if (stays(tensor)) continue;
    if (Tensors operands = all_shared(tensor->operands); !same_nodes(operands, tensor->operands)) {
      own = {tensor->op, std::move(operands), tensor->attributes};
    }
    own = distinct.first_like(own);
  }
  return all_shared(std::move(roots));
}

}  // namespace samebits::detail

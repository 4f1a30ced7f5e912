#include "graph/tensor.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "core/error.h"
#include "graph/shape_rules.h"

namespace samebits {

using namespace detail;

Tensor::Tensor(Op op, Tensors operands, Attributes attributes)
    : node_(std::make_shared<Node>(op, std::move(operands), std::move(attributes))) {}

Tensor::Tensor(Op op, Tensors operands) : Tensor(op, std::move(operands), {}) {}

const Node* Tensor::operator->() const {
  if (node_ == nullptr) fail("the tensor is an empty handle");
  return node_.get();
}

DType Tensor::dtype() const { return (*this)->dtype; }
const Shape& Tensor::shape() const { return (*this)->shape; }
int Tensor::rank() const { return static_cast<int>(shape().size()); }
Index Tensor::size() const { return element_count(shape()); }
Index Tensor::bytes() const { return size() * size_of(dtype()); }

}  // namespace samebits

namespace samebits::detail {

Node::Node(Op op, Tensors operands, Attributes attributes)
    : op(op),
      operands(std::move(operands)),
      attributes(std::move(attributes)),
      dtype(this->operands.empty() ? this->attributes.dtype : this->operands.front().dtype()),
      shape(result_shape(op, this->operands, this->attributes)) {}

// A loop, so that the depth of a graph is not limited by the stack.
Node::~Node() {
  Tensors pending = std::move(operands);
  while (!pending.empty()) {
    const std::shared_ptr<Node> node = std::move(pending.back().node_);
    pending.pop_back();
    if (node.use_count() == 1) {
      for (Tensor& operand : node->operands) pending.push_back(std::move(operand));
      node->operands.clear();
    }
  }
}

bool is_traced(const Tensor& tensor) {
  return std::ranges::any_of(post_order({tensor}), [](const Tensor& node) {
    return node->op == Op::input && node->attributes.buffer.address == nullptr;
  });
}

Tensors post_order(const Tensors& roots) {
  struct Frame {
    const Tensor* tensor;
    std::size_t next_operand;
  };
  Tensors order;
  std::unordered_set<const Node*> seen;
  std::vector<Frame> path;
  const auto enter = [&](const Tensor& tensor) {
    if (seen.insert(tensor.node()).second) path.push_back({&tensor, 0});
  };
  for (const Tensor& root : roots) {
    enter(root);
    while (!path.empty()) {
      auto& [tensor, next] = path.back();
      if (next < (*tensor)->operands.size()) {
        enter((*tensor)->operands[next++]);
      } else {
        order.push_back(*tensor);
        path.pop_back();
      }
    }
  }
  return order;
}

}  // namespace samebits::detail

#include "graph/tensor.h"

#include <algorithm>
#include <atomic>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "core/error.h"
#include "core/interruption.h"
#include "graph/primitives.h"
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

}  // namespace samebits

namespace samebits::detail {

namespace {

std::atomic<std::uint64_t> nodes_made = 0;

}  // namespace

Node::Node(Op op, Tensors operands, Attributes attributes)
    : op(op),
      operands(std::move(operands)),
      attributes(std::move(attributes)),
      dtype(result_dtype(op, this->operands, this->attributes)),
      traced(op == Op::input
                 ? !in_memory()
                 : std::ranges::any_of(this->operands,
                                       [](const Tensor& operand) { return operand->traced; })),
      shape(result_shape(op, this->operands, this->attributes)),
      serial(nodes_made.fetch_add(1, std::memory_order_relaxed)) {}

Kind Node::kind() const { return primitive(op).kind; }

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

std::optional<double> uniform_value(const Tensor& tensor) {
  const Node* node = tensor.node();
  while (node->kind() == Kind::view) node = node->operands[0].node();
  if (node->op != Op::constant || node->attributes.values.size() != 1) return std::nullopt;
  return node->attributes.values[0];
}

NodeTest older_than(const Tensors& tensors) {
  std::uint64_t first = std::numeric_limits<std::uint64_t>::max();
  for (const Tensor& tensor : tensors) first = std::min(first, tensor->serial);
  return [first](const Tensor& tensor) { return tensor->serial < first; };
}

Tensors post_order(const Tensors& roots, const NodeTest& ends) {
  struct Frame {
    const Tensor* tensor;
    std::size_t next_operand;
  };
  Tensors order;
  std::unordered_set<const Node*> seen;
  std::vector<Frame> path;
  const auto enter = [&](const Tensor& tensor) {
    if (!seen.insert(tensor.node()).second) return;
    path.push_back({&tensor, ends && ends(tensor) ? tensor->operands.size() : 0});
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
        stop_if_interrupted();
      }
    }
  }
  return order;
}

Tensors replace_nodes(const Tensors& roots, const Tensors& from, const Tensors& to) {
  std::unordered_map<const Node*, Tensor> replaced;
  for (std::size_t i = 0; i < from.size(); ++i) replaced[from[i].node()] = to[i];
  const auto is_replaced = [&](const Tensor& tensor) { return replaced.contains(tensor.node()); };
  const auto with_replacements = [&](Tensors tensors) {
    for (Tensor& tensor : tensors) {
      if (is_replaced(tensor)) tensor = replaced[tensor.node()];
    }
    return tensors;
  };
  const NodeTest is_older = older_than(from);
  const auto ends = [&](const Tensor& tensor) { return is_replaced(tensor) || is_older(tensor); };
  for (const Tensor& tensor : post_order(roots, ends)) {
    if (is_replaced(tensor) || std::ranges::none_of(tensor->operands, is_replaced)) continue;
    replaced[tensor.node()] = {tensor->op, with_replacements(tensor->operands), tensor->attributes};
  }
  return with_replacements(roots);
}

}  // namespace samebits::detail

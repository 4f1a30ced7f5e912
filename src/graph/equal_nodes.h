#pragma once

#include <string>
#include <unordered_map>

#include "graph/tensor.h"

namespace samebits::detail {

template <class T>
void append_bytes(std::string& key, const T& item) {
  key.append(reinterpret_cast<const char*>(&item), sizeof item);
}

/// Spells all that a node is, but for its operands and its memory.
void append_operation(std::string& key, const Tensor& tensor);

bool same_nodes(const Tensors& a, const Tensors& b);

/// Finds nodes that apply the same primitive to the same operands.
class DistinctNodes {
 public:
  /// The first such node that it was given.
  Tensor first_like(const Tensor& tensor);

 private:
  std::unordered_map<std::string, Tensor> firsts_;
};

/// The graph with each subexpression only once. Nodes for which `stays` holds are left as they are.
Tensors share_equal_nodes(Tensors roots, const NodeTest& stays);

}  // namespace samebits::detail

#pragma once

#include <memory>
#include <vector>

#include "core/buffer.h"
#include "core/order.h"
#include "core/shape.h"
#include "graph/primitives.h"
#include "samebits/tensor.h"

namespace samebits::detail {

/// In the library, the empty handle is also autodiff's symbolic zero.
using Tensors = std::vector<Tensor>;

/// Given the cotangent of `result`, returns that of its operand number `operand`, or the empty
/// handle for zero.
using DerivativeRule = Tensor (*)(const Tensor& result, const Tensor& cotangent, int operand);

inline constexpr int kNoAxis = -1;

/// What a primitive needs beside its operands. Each uses only the fields that name it.
struct Attributes {
  DType dtype = DType::f64;       ///< input, constant.
  Shape shape{};                  ///< input, constant, broadcast, reshape: the result's.
  int axis = kNoAxis;             ///< slice, concatenate, reductions. input: its rows, if any.
  Index start = 0, stop = 0;      ///< slice.
  std::vector<int> order{};       ///< transpose: the operand's axis for each of the result's.
  Index leaf = kLeaf;             ///< Reductions, matmul: terms in a leaf.
  bool upper = false;             ///< solve: which triangle holds the matrix.
  std::vector<double> values{};   ///< constant: its elements. cholesky: the least pivot.
  Buffer buffer{};                ///< input: its memory, unless that is given when a program runs.
  DerivativeRule rule = nullptr;  ///< custom.
};

struct Node {
  Node(Op op, Tensors operands, Attributes attributes);
  ~Node();
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  [[nodiscard]] Kind kind() const { return primitive(op).kind; }

  Op op;
  Tensors operands;
  Attributes attributes;
  DType dtype;
  Shape shape;
};

/// Whether it depends on a placeholder.
bool is_traced(const Tensor& tensor);

/// Every node that `roots` depend on, operands first: the post-order of a depth-first walk by
/// operand position. It depends on the graph's structure alone, not on when nodes were made.
Tensors post_order(const Tensors& roots);

}  // namespace samebits::detail

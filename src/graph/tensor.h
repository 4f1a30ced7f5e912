#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/buffer.h"
#include "core/order.h"
#include "core/shape.h"
#include "samebits/tensor.h"

namespace samebits {

inline auto Tensor::node() const { return static_cast<const detail::Node*>(node_.get()); }
inline auto Tensor::bytes() const { return size() * detail::size_of(dtype()); }

}  // namespace samebits

namespace samebits::detail {

// In the library, the empty handle is also autodiff's symbolic zero.

/// Given the cotangent of `result`, returns that of its operand number `operand`, or the empty
/// handle for zero.
using DerivativeRule = Tensor (*)(const Tensor& result, const Tensor& cotangent, int operand);

inline constexpr int kNoAxis = -1;

/// Takes and gives tensors that are in memory.
using HostFunction = std::function<Tensor(const Tensors&)>;

class RowHome;
struct Control;

// It and `Op` are defined in graph/primitives.h, which only the files that name one include.
enum class Kind : std::uint8_t;

/// What a primitive needs beside its operands. Each uses only the fields that name it.
///
/// The sparse ones have the `shape` of their matrix, `upper` if it is squared, `values` of {1} if
/// it is adjusted, and in `start` the leaf of a product over its columns.
struct Attributes {
  DType dtype = DType::f64;  ///< Sources, complex, host, result, convert: the result's.
  Shape shape{};             ///< Sources, broadcast, reshape, strided, host, result, factor.
  /// slice, concatenate, gather, scatter, sequences, reductions. Sources: that of the rows, if
  /// there are any.
  int axis = kNoAxis;
  Index start = 0, stop = 0;  ///< slice. strided: `start` alone. result: `start` is its number.
  Shape strides{};            ///< strided: in elements.
  std::vector<int> order{};   ///< transpose: the operand's axis for each of the result's.
  Index leaf = kLeaf;         ///< Reductions, matmul: terms in a leaf.
  std::array<bool, 2> transposed{};  ///< matmul: by operand. Only a rewrite sets it.
  bool upper = false;                ///< Triangular solves: which triangle holds the matrix.
  /// constant: its elements, if it has no buffer. cholesky: the least pivot. gather: the fill
  /// value.
  std::vector<double> values{};
  /// Sources: their memory. An input's may change between runs, or be given to each.
  Buffer buffer{};
  DerivativeRule rule = nullptr;               ///< custom.
  std::shared_ptr<const HostFunction> host{};  ///< host.
  std::shared_ptr<const Control> control{};    ///< scan, while_loop, cond.
  std::shared_ptr<RowHome> home{};  ///< input: who has its rows, unless all are in memory here.
};

struct Node {
  Node(Op op, Tensors operands, Attributes attributes);
  ~Node();
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  [[nodiscard]] Kind kind() const;
  [[nodiscard]] bool in_memory() const { return attributes.buffer.address != nullptr; }

  Op op;
  Tensors operands;
  Attributes attributes;
  DType dtype;
  bool traced;  ///< Whether it depends on a placeholder.
  Shape shape;
  std::uint64_t serial;  ///< Rises with time. It only tells which nodes cannot depend on which.
};

/// The one number that a constant, or a view of one, is known to hold everywhere.
std::optional<double> uniform_value(const Tensor& tensor);

using NodeTest = std::function<bool(const Tensor&)>;

/// Holds for the nodes that were made before all of these, and so depend on none. A walk that ends
/// there does not pay for the history of a long computation.
NodeTest older_than(const Tensors& tensors);

/// Every node that `roots` depend on, operands first: the post-order of a depth-first walk by
/// operand position. It depends on the graph's structure alone, not on when nodes were made. It
/// does not go below the nodes for which `ends` holds.
Tensors post_order(const Tensors& roots, const NodeTest& ends = {});

/// The graph of `roots`, with each node of `from` replaced by its partner in `to`.
Tensors replace_nodes(const Tensors& roots, const Tensors& from, const Tensors& to);

}  // namespace samebits::detail

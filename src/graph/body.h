// What the nodes of loops and branches hold. Operand i of such a node is parameter i of its bodies.
//
//   node        operands                     results
//   scan        states, rows, invariants     last states, stacked results, each state's history
//   while_loop  flag, states, invariants     flag, last states
//   cond        index, invariants            those of the body that the index chooses
//
// A loop's body gives the next states, and then a row of each stacked result. A history holds the
// state before each step, for derivatives. The flag is a bool, and the first of the states: the
// body runs for as long as it holds. The index is an i64, and is moved into range.
#pragma once

#include <vector>

#include "graph/tensor.h"

namespace samebits::detail {

/// A closed graph: it reads only its parameters, which are placeholders, and constants.
struct Body {
  Tensors parameters, results;

  /// A new copy of the graph, with other tensors in place of the parameters.
  [[nodiscard]] Tensors operator()(const Tensors& arguments) const;
};

struct Control {
  std::vector<Body> bodies;  ///< A loop has one. Those of a `cond` share their parameters.
  int states = 0, rows = 0;
  Index length = 0;
  bool reverse = false;

  [[nodiscard]] int result_count() const { return static_cast<int>(bodies[0].results.size()); }
  [[nodiscard]] int history_of(int state) const { return result_count() - states + state; }
};

inline const Control& control_of(const Tensor& node) { return *node->attributes.control; }

/// A new node for one of the results of a loop or a branch.
Tensor result_of(const Tensor& node, int number);

/// Some of a node's operands, by their numbers.
class OperandSet {
 public:
  void insert(int operand);
  void insert(const OperandSet& others);
  [[nodiscard]] bool contains(int operand) const;
  [[nodiscard]] bool meets(const OperandSet& others) const;

 private:
  std::vector<std::uint64_t> words_;
};

/// Whether a dependence passes to a node from that operand.
using EdgeTest = bool (*)(const Tensor& node, int operand);

/// For each result of a loop or a branch, the operands that it depends on, at any step. A state
/// counts as the operand that starts it.
std::vector<OperandSet> dependencies(const Tensor& node, EdgeTest passes);

/// If a result is an update of an operand, and so might take over its memory, that operand's
/// number.
std::optional<int> updated_operand(const Tensor& node, int result);

}  // namespace samebits::detail

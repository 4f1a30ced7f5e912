// Loops and branches are built again with only what the program needs of them. That also moves
// constants into their bodies, and invariants out. Bodies are compiled later, each by itself.
#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "graph/body.h"
#include "graph/equal_nodes.h"
#include "ops/control.h"
#include "ops/ops.h"
#include "passes/passes.h"

namespace samebits::detail {
namespace {

struct Needs {
  OperandSet results, operands;
};

Tensors picked(const Tensors& all, const std::vector<int>& numbers) {
  Tensors some;
  some.reserve(numbers.size());
  for (const int number : numbers) some.push_back(all[number]);
  return some;
}

// The one row of a tensor that repeats it, or the empty handle.
Tensor repeated_row(const Tensor& rows) {
  if (rows->op != Op::broadcast || rows->operands[0].shape()[0] != 1) return {};
  const Shape& small = rows->operands[0].shape();
  return broadcast_to(reshape(rows->operands[0], {small.begin() + 1, small.end()}),
                      {rows.shape().begin() + 1, rows.shape().end()});
}

Tensors rebuilt_loop(const Tensor& node, const Tensors& operands, const std::vector<int>& kept) {
  const Control& control = control_of(node);
  const Body& body = control.bodies[0];
  const std::vector<int> states(kept.begin(), std::ranges::lower_bound(kept, control.states));
  std::vector<int> rows;
  Tensors arguments = operands;
  for (int i = control.states; i < control.states + control.rows; ++i) {
    arguments[i] = repeated_row(operands[i]);
    if (!arguments[i]) rows.push_back(i);
  }
  const auto step = [&](const Tensors& given) {
    auto next = given.begin();
    for (const int i : states) arguments[i] = *next++;
    for (const int i : rows) arguments[i] = *next++;
    return Body{body.parameters, picked(body.results, kept)}(arguments);
  };
  if (node->op == Op::while_loop) return make_flagged_loop(step, picked(operands, states));
  return make_scan(step, picked(operands, states), picked(operands, rows), control.length,
                   control.reverse);
}

Tensors rebuilt_switch(const Tensor& node, const Tensors& operands, const std::vector<int>& kept) {
  std::vector<ListFunction> branches;
  for (const Body& body : control_of(node).bodies) {
    branches.emplace_back([&](const Tensors& arguments) {
      return Body{body.parameters, picked(body.results, kept)}(arguments);
    });
  }
  return make_switch(operands[0], branches, operands);
}

// By their old numbers. Those that are not needed are the empty handle.
Tensors rebuilt(const Tensor& node, const Tensors& operands, const Needs& needs) {
  const Control& control = control_of(node);
  std::vector<int> kept;
  for (int k = 0; k < control.result_count(); ++k) {
    if (needs.results.contains(k) || (k < control.states && needs.operands.contains(k)))
      kept.push_back(k);
  }
  const Tensors made = (node->op == Op::cond ? rebuilt_switch : rebuilt_loop)(node, operands, kept);
  Tensors results(control.result_count());
  for (std::size_t i = 0; i < kept.size(); ++i) results[kept[i]] = made[i];
  return results;
}

class BodyPruner {
 public:
  explicit BodyPruner(const Tensors& outputs) : order_(post_order(outputs)) {
    for (const Tensor& output : outputs) live_.insert(output.node());
    for (const Tensor& each : std::views::reverse(order_)) mark(each);
  }

  Tensors run(Tensors outputs) {
    for (const Tensor& tensor : order_) {
      if (live_.contains(tensor.node())) remake(tensor);
    }
    for (Tensor& output : outputs) output = made_[output.node()];
    return outputs;
  }

 private:
  void mark(const Tensor& tensor) {
    if (!live_.contains(tensor.node())) return;
    if (tensor->op == Op::result)
      needs_[tensor->operands[0].node()].results.insert(static_cast<int>(tensor->attributes.start));
    if (tensor->kind() == Kind::control) {
      Needs& needs = needs_[tensor.node()];
      const auto sets = dependencies(tensor, [](const Tensor&, int) { return true; });
      for (int k = 0; k < std::ssize(sets); ++k) {
        if (needs.results.contains(k)) needs.operands.insert(sets[k]);
      }
    }
    for (int i = 0; i < std::ssize(tensor->operands); ++i) {
      if (is_needed(tensor, i)) live_.insert(tensor->operands[i].node());
    }
  }

  bool is_needed(const Tensor& tensor, int operand) {
    return tensor->kind() != Kind::control || needs_[tensor.node()].operands.contains(operand);
  }

  void remake(const Tensor& tensor) {
    if (tensor->op == Op::result) {
      made_[tensor.node()] = results_[tensor->operands[0].node()][tensor->attributes.start];
      return;
    }
    Tensors operands = tensor->operands;
    for (int i = 0; i < std::ssize(operands); ++i)
      operands[i] = is_needed(tensor, i) ? made_[operands[i].node()] : zeros_like(operands[i]);
    if (tensor->kind() == Kind::control) {
      results_[tensor.node()] = rebuilt(tensor, operands, needs_[tensor.node()]);
    } else {
      const bool same = same_nodes(operands, tensor->operands);
      made_[tensor.node()] = same ? tensor : Tensor(tensor->op, operands, tensor->attributes);
    }
  }

  Tensors order_;
  std::unordered_set<const Node*> live_;
  std::unordered_map<const Node*, Needs> needs_;
  std::unordered_map<const Node*, Tensor> made_;
  std::unordered_map<const Node*, Tensors> results_;
};

bool lies_in_order(Tensor tensor) {
  while (tensor->op == Op::reshape || (tensor->op == Op::slice && tensor->attributes.axis == 0))
    tensor = Tensor(tensor->operands[0]);
  return tensor->kind() != Kind::view;
}

}  // namespace

Tensors prune_bodies(const Tensors& outputs) { return BodyPruner(outputs).run(outputs); }

Tensors with_dense_control_operands(const Tensors& outputs) {
  std::unordered_map<const Node*, Tensor> made;
  const auto all_made = [&](Tensors tensors) {
    for (Tensor& tensor : tensors) tensor = made[tensor.node()];
    return tensors;
  };
  for (const Tensor& tensor : post_order(outputs)) {
    Tensors operands = all_made(tensor->operands);
    for (Tensor& operand : operands) {
      if (tensor->kind() == Kind::control && !lies_in_order(operand))
        operand = {Op::canonical, {operand}};
    }
    const bool same = same_nodes(operands, tensor->operands);
    made[tensor.node()] = same ? tensor : Tensor(tensor->op, operands, tensor->attributes);
  }
  return all_made(outputs);
}

}  // namespace samebits::detail

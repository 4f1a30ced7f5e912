#include "graph/body.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "graph/primitives.h"

namespace samebits::detail {
namespace {

constexpr int kWordBits = 64;

// NOLINTBEGIN(misc-no-recursion): these go only as deep as bodies are nested.

// For each result, the parameters that one run of the body takes it from.
std::vector<OperandSet> body_dependencies(const Body& body, EdgeTest passes) {
  std::unordered_map<const Node*, OperandSet> sets;
  std::unordered_map<const Node*, std::vector<OperandSet>> nested;
  for (int i = 0; i < std::ssize(body.parameters); ++i) sets[body.parameters[i].node()].insert(i);
  for (const Tensor& tensor : post_order(body.results)) {
    OperandSet& own = sets[tensor.node()];
    if (tensor->kind() == Kind::control) {
      nested[tensor.node()] = dependencies(tensor, passes);
    } else if (tensor->op != Op::result) {
      for (int i = 0; i < std::ssize(tensor->operands); ++i) {
        if (passes(tensor, i)) own.insert(sets[tensor->operands[i].node()]);
      }
    } else if (passes(tensor, 0)) {
      const Tensor& inner = tensor->operands[0];
      const OperandSet& needed = nested[inner.node()][tensor->attributes.start];
      for (int i = 0; i < std::ssize(inner->operands); ++i) {
        if (needed.contains(i)) own.insert(sets[inner->operands[i].node()]);
      }
    }
  }
  std::vector<OperandSet> all;
  all.reserve(body.results.size());
  for (const Tensor& result : body.results) all.push_back(sets[result.node()]);
  return all;
}

// The tensor of which this one is an update, or a chain of them.
Tensor origin_of(Tensor tensor) {
  for (;;) {
    std::optional<int> operand;
    if (tensor->op == Op::reshape || tensor->kind() == Kind::scatter) operand = 0;
    const Tensor holder = tensor->op == Op::result ? tensor->operands[0] : tensor;
    if (tensor->op == Op::result)
      operand = updated_operand(holder, static_cast<int>(tensor->attributes.start));
    if (!operand) return tensor;
    tensor = holder->operands[*operand];
  }
}

}  // namespace

std::vector<OperandSet> dependencies(const Tensor& node, EdgeTest passes) {
  const Control& control = control_of(node);
  std::vector<OperandSet> all(control.result_count());
  for (const Body& body : control.bodies) {
    const std::vector<OperandSet> own = body_dependencies(body, passes);
    for (int k = 0; k < std::ssize(all); ++k) {
      all[k].insert(own[k]);
      if (node->op != Op::scan && passes(node, 0)) all[k].insert(0);
      if (node->op == Op::while_loop) all[k].insert(k);  // It may take no step.
    }
  }
  for (int state = 0; state < control.states; ++state) {  // Warshall's closure.
    for (OperandSet& set : all) {
      if (set.contains(state)) set.insert(all[state]);
    }
  }
  return all;
}

std::optional<int> updated_operand(const Tensor& node, int result) {
  const Control& control = control_of(node);
  if (node->op != Op::cond) return result < control.states ? std::optional(result) : std::nullopt;
  for (const Body& body : control.bodies) {
    const auto found =
        std::ranges::find(body.parameters, origin_of(body.results[result]).node(), &Tensor::node);
    if (found != body.parameters.end()) return static_cast<int>(found - body.parameters.begin());
  }
  return std::nullopt;
}

// NOLINTEND(misc-no-recursion)

// Even what reads only constants is made anew, since a node's age tells whether it is in a body.
Tensors Body::operator()(const Tensors& arguments) const {
  std::unordered_map<const Node*, Tensor> copies;
  for (std::size_t i = 0; i < parameters.size(); ++i) copies[parameters[i].node()] = arguments[i];
  const auto copies_of = [&](Tensors tensors) {
    for (Tensor& tensor : tensors) tensor = copies[tensor.node()];
    return tensors;
  };
  for (const Tensor& tensor : post_order(results)) {
    const bool stays = tensor->kind() == Kind::source;
    copies.try_emplace(
        tensor.node(),
        stays ? tensor : Tensor(tensor->op, copies_of(tensor->operands), tensor->attributes));
  }
  return copies_of(results);
}

Tensor result_of(const Tensor& node, int number) {
  const Control& control = control_of(node);
  const Tensor& row = control.bodies[0].results[number];
  Shape shape = row.shape();
  if (node->op == Op::scan && number >= control.states) shape.insert(shape.begin(), control.length);
  return {Op::result, {node}, {.dtype = row.dtype(), .shape = std::move(shape), .start = number}};
}

void OperandSet::insert(int operand) {
  words_.resize(std::max<std::size_t>(words_.size(), (operand / kWordBits) + 1));
  words_[operand / kWordBits] |= std::uint64_t{1} << (operand % kWordBits);
}

void OperandSet::insert(const OperandSet& others) {
  words_.resize(std::max(words_.size(), others.words_.size()));
  for (std::size_t i = 0; i < others.words_.size(); ++i) words_[i] |= others.words_[i];
}

bool OperandSet::contains(int operand) const {
  const int word = operand / kWordBits;
  return word < std::ssize(words_) && ((words_[word] >> (operand % kWordBits)) & 1U) != 0;
}

bool OperandSet::meets(const OperandSet& others) const {
  for (std::size_t i = 0; i < std::min(words_.size(), others.words_.size()); ++i) {
    if ((words_[i] & others.words_[i]) != 0) return true;
  }
  return false;
}

}  // namespace samebits::detail

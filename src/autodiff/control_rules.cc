#include "autodiff/control_rules.h"

#include <algorithm>

#include "graph/primitives.h"
#include "ops/control.h"
#include "ops/ops.h"

namespace samebits::detail {
namespace {

// The operands through which a cotangent passes. A state may start as a constant and vary later.
std::vector<int> active_operands(const Tensor& node, const Seeds& seeds,
                                 const std::vector<OperandSet>& slopes, const OperandSet& varying) {
  const int states = control_of(node).states;
  OperandSet reached;
  for (int k = 0; k < std::ssize(slopes); ++k) {
    if (!seeds.cotangents[k]) continue;
    reached.insert(slopes[k]);
    if (k < states) reached.insert(k);
  }
  std::vector<int> active;
  for (int i = 0; i < std::ssize(node->operands); ++i) {
    const bool varies = varying.contains(i) || (i < states && slopes[i].meets(varying));
    if (varies && reached.contains(i)) active.push_back(i);
  }
  return active;
}

Tensors parameters_among(const Body& body, const std::vector<int>& numbers) {
  Tensors some;
  some.reserve(numbers.size());
  for (const int number : numbers) some.push_back(body.parameters[number]);
  return some;
}

// Each branch computes again what its derivative needs.
Tensors pull_back_switch(const Tensor& node, const Seeds& seeds, const std::vector<int>& active,
                         const BodyPass& pass) {
  std::vector<ListFunction> branches;
  for (const Body& body : control_of(node).bodies) {
    branches.emplace_back([&](const Tensors& operands) {
      const Tensors pulled = pass(body.results, seeds, parameters_among(body, active));
      return replace_nodes(pulled, body.parameters, operands);
    });
  }
  return make_switch(node->operands[0], branches, node->operands);
}

// A scan the other way, which computes each step again from the states before it. So only the
// states are kept, and only those that it reads. Its own states are the cotangents of the states
// and the running totals of those of the invariants.
class ReverseScan {
 public:
  ReverseScan(const Tensor& node, const Seeds& seeds, const std::vector<int>& active)
      : node_(node), control_(control_of(node)), body_(control_.bodies[0]), seeds_(seeds) {
    for (const int i : active) {
      const bool is_row = i >= control_.states && i < control_.states + control_.rows;
      (is_row ? stacked_ : carried_).push_back(i);
    }
  }

  // By operand.
  [[nodiscard]] Tensors run(const BodyPass& pass) const {
    Tensors starts;
    for (const int i : carried_) {
      const bool is_seeded = i < control_.states && seeds_.cotangents[i];
      starts.push_back(is_seeded ? seeds_.cotangents[i] : zeros_like(node_->operands[i]));
    }
    const Tensors pulled = make_scan([&](const Tensors& given) { return step(given, pass); },
                                     starts, rows(), control_.length, !control_.reverse);
    Tensors cotangents(node_->operands.size());
    auto next = pulled.begin();
    for (const int i : carried_) cotangents[i] = *next++;
    for (const int i : stacked_) cotangents[i] = *next++;
    return cotangents;
  }

 private:
  // `step` takes them in this order.
  [[nodiscard]] Tensors rows() const {
    Tensors all;
    for (int i = 0; i < control_.states + control_.rows; ++i)
      all.push_back(i < control_.states ? result_of(node_, control_.history_of(i))
                                        : node_->operands[i]);
    for (int k = control_.states; k < control_.result_count(); ++k) {
      if (seeds_.cotangents[k]) all.push_back(seeds_.cotangents[k]);
      if (seeds_.masks[k]) all.push_back(seeds_.masks[k]);
    }
    Tensors has_next = {ones({control_.length - 1}), zeros({1})};
    if (control_.reverse) std::ranges::reverse(has_next);
    all.push_back(concatenate(has_next, 0));
    return all;
  }

  [[nodiscard]] Tensors step(const Tensors& given, const BodyPass& pass) const {
    Tensors outputs;
    Seeds seeds;
    const auto seed = [&](const Tensor& output, const Tensor& cotangent, const Tensor& mask) {
      outputs.push_back(output);
      seeds.cotangents.push_back(cotangent);
      seeds.masks.push_back(mask);
    };
    auto next = given.begin();
    for (const int i : carried_) {
      // A total is the first term of its parameter's cotangent, so products join it by an FMA.
      if (i < control_.states) {
        seed(body_.results[i], *next++, mask_of_state(i, given.back()));
      } else {
        seed(body_.parameters[i], *next++, {});
      }
    }
    Tensors arguments = node_->operands;
    for (int i = 0; i < control_.states + control_.rows; ++i) arguments[i] = *next++;
    for (int k = control_.states; k < control_.result_count(); ++k) {
      const Tensor cotangent = seeds_.cotangents[k] ? *next++ : Tensor();
      seed(body_.results[k], cotangent, seeds_.masks[k] ? *next++ : Tensor());
    }
    const Tensors wrt =
        joined(parameters_among(body_, carried_), parameters_among(body_, stacked_));
    return replace_nodes(pass(outputs, seeds, wrt), body_.parameters, arguments);
  }

  // What the last step gives may be discarded, in whole or in part.
  [[nodiscard]] Tensor mask_of_state(int state, const Tensor& has_next) const {
    const Tensor& mask = seeds_.masks[state];
    if (seeds_.cotangents[state] && !mask) return {};
    const Tensor& own = node_->operands[state];
    const Tensor later = broadcast_to(astype(has_next, own.dtype()), own.shape());
    return mask ? mask + later : later;
  }

  const Tensor& node_;
  const Control& control_;
  const Body& body_;
  const Seeds& seeds_;
  std::vector<int> carried_, stacked_;  // Operands.
};

}  // namespace

Tensors pull_back_control(const Tensor& node, const Seeds& seeds,
                          const std::vector<OperandSet>& slopes, const OperandSet& varying,
                          const BodyPass& pass) {
  const std::vector<int> active = active_operands(node, seeds, slopes, varying);
  if (node->op == Op::scan) return ReverseScan(node, seeds, active).run(pass);
  if (node->op == Op::while_loop) {
    reject("while_loop", {node->operands[active[0]]},
           "it has no derivative. Use scan, or pass what it reads through stop_gradient");
  }
  const Tensors pulled = pull_back_switch(node, seeds, active, pass);
  Tensors cotangents(node->operands.size());
  for (std::size_t i = 0; i < active.size(); ++i) cotangents[active[i]] = pulled[i];
  return cotangents;
}

}  // namespace samebits::detail

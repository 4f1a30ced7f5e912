// Loops and branches for many rows at once.
#include <algorithm>
#include <utility>

#include "graph/primitives.h"
#include "ops/batching.h"
#include "ops/control.h"
#include "ops/integers.h"
#include "ops/ops.h"

namespace samebits::detail {
namespace {

// NOLINTBEGIN(misc-no-recursion): it goes as deep as bodies are nested.

Tensor with_first_axes_swapped(const Tensor& x) {
  std::vector<int> order = checked_axes({}, x.rank());
  std::swap(order[0], order[1]);
  return transpose(x, order);
}

// The rows that run a body. The others cannot leave the batch, so they go along.
class RunningRows {
 public:
  explicit RunningRows(Tensor marks) : marks_(std::move(marks)) {}

  [[nodiscard]] Tensor are_any() const { return max(marks_); }

  [[nodiscard]] Tensor choose(const Tensor& running, const Tensor& idle) const {
    return where(along_axis(marks_, 0, running.rank()), running, idle);
  }

  // The idle rows take the operands of the first that runs. With their own, the body might never
  // end, or fail, or put NaN in a derivative.
  [[nodiscard]] Tensors lent(Tensors operands, const std::vector<bool>& varies) const {
    const Tensor first = argmax(marks_, 0, true);
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (varies[i])
        operands[i] = choose(operands[i], stop_gradient(gather(operands[i], first, 0, 0)));
    }
    return operands;
  }

 private:
  Tensor marks_;
};

class BatchedControl {
 public:
  BatchedControl(const Tensor& node, const Tensors& operands, Index count)
      : node_(node),
        own_(control_of(node)),
        operands_(operands),
        varies_(which_have_rows(operands, node->operands)),
        count_(count) {
    do {
      bodies_.clear();
      if (chooses_by_row()) std::fill_n(varies_.begin(), own_.states, true);
      for (const Body& body : own_.bodies) bodies_.push_back(for_all_rows(body, varies_, count));
    } while (finds_more_states());
    for (int i = 0; i < own_.states; ++i) {
      if (varies_[i]) operands_[i] = with_rows(operands_[i], node->operands[i], count);
    }
    for (int k = 0; k < own_.result_count(); ++k) {
      const bool varies = k < own_.states ? bool(varies_[k]) : chooses_by_row() || gives_rows(k);
      if (!varies) continue;
      for (Body& body : bodies_) body.results[k] = with_rows(body.results[k], own_result(k), count);
    }
  }

  [[nodiscard]] Tensors results() const {
    if (!chooses_by_row()) return in_step();
    if (count_ == 0) return zero_results();
    return node_->op == Op::cond ? each_branch() : until_all_end();
  }

 private:
  [[nodiscard]] bool chooses_by_row() const { return node_->op != Op::scan && varies_[0]; }
  [[nodiscard]] const Tensor& own_result(int k) const { return own_.bodies[0].results[k]; }

  [[nodiscard]] bool gives_rows(int k) const {
    return std::ranges::any_of(
        bodies_, [&](const Body& body) { return has_rows(body.results[k], own_result(k)); });
  }

  // A state that starts the same for all rows may come to vary.
  bool finds_more_states() {
    bool found = false;
    for (int i = 0; i < own_.states; ++i) {
      if (!varies_[i] && gives_rows(i)) varies_[i] = found = true;
    }
    return found;
  }

  [[nodiscard]] Tensors zero_results() const {
    Tensors all = bodies_[0].results;
    for (Tensor& each : all) each = zeros_like(each);
    return all;
  }

  // All rows take the same steps. Along a scan's rows and results, its own axis comes first.
  [[nodiscard]] Tensors in_step() const {
    Control control = own_;
    control.bodies = bodies_;
    const Tensors& parameters = bodies_[0].parameters;
    for (Body& body : control.bodies) body = {parameters, body(parameters)};
    Tensors operands = operands_;
    for (int i = own_.states; i < own_.states + own_.rows; ++i) {
      if (varies_[i]) operands[i] = with_first_axes_swapped(operands[i]);
    }
    const Tensor node(node_->op, operands,
                      {.control = std::make_shared<Control>(std::move(control))});
    Tensors all;
    for (int k = 0; k < own_.result_count(); ++k) {
      const bool swaps = node_->op == Op::scan && k >= own_.states && gives_rows(k);
      all.push_back(swaps ? with_first_axes_swapped(result_of(node, k)) : result_of(node, k));
    }
    return all;
  }

  // A branch runs if any row takes it.
  [[nodiscard]] Tensors each_branch() const {
    const Tensor index = clip(operands_[0], 0, static_cast<double>(bodies_.size() - 1));
    Tensors all = zero_results();
    for (std::size_t b = 0; b < bodies_.size(); ++b) {
      const RunningRows rows(
          converted(broadcast_apply(Op::equal, {index, static_cast<double>(b)}), DType::boolean));
      const auto run = [&](const Tensors& earlier) {
        Tensors results = bodies_[b](rows.lent(operands_, varies_));
        for (std::size_t k = 0; k < results.size(); ++k)
          results[k] = rows.choose(results[k], earlier[k]);
        return results;
      };
      const std::vector<ListFunction> branches = {std::identity(), run};
      all = make_switch(rows.are_any(), branches, all);
    }
    return all;
  }

  // A row that has ended keeps its states.
  [[nodiscard]] Tensors until_all_end() const {
    const Body& body = bodies_[0];
    const bool is_harmless = std::ranges::none_of(post_order(body.results), [](const Tensor& t) {
      return t->op == Op::host || t->kind() == Kind::control;
    });
    const auto with_flag = [](const Tensors& states) {
      return joined({RunningRows(states[0]).are_any()}, states);
    };
    const auto step = [&](const Tensors& given) {
      const RunningRows rows(given[1]);
      Tensors arguments = operands_;
      std::copy(given.begin() + 1, given.end(), arguments.begin());
      Tensors next = body(is_harmless ? arguments : rows.lent(arguments, varies_));
      for (std::size_t k = 0; k < next.size(); ++k) next[k] = rows.choose(next[k], arguments[k]);
      return with_flag(next);
    };
    const Tensors last =
        make_flagged_loop(step, with_flag({operands_.begin(), operands_.begin() + own_.states}));
    return {last.begin() + 1, last.end()};
  }

  const Tensor& node_;
  const Control& own_;
  Tensors operands_;
  std::vector<bool> varies_;
  Index count_;
  std::vector<Body> bodies_;
};

}  // namespace

Tensors batched_control(const Tensor& node, const Tensors& operands, Index count) {
  return BatchedControl(node, operands, count).results();
}

// NOLINTEND(misc-no-recursion)

}  // namespace samebits::detail

#include "ops/control.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "core/error.h"
#include "core/text.h"
#include "graph/body.h"
#include "graph/primitives.h"
#include "ops/ops.h"

namespace samebits::detail {
namespace {

Tensor placeholder_like(const Tensor& tensor) {
  return placeholder(tensor.dtype(), tensor.shape());
}

bool same_type(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() && a.shape() == b.shape();
}

void need_real(std::string_view name, const Tensors& tensors) {
  for (const Tensor& tensor : tensors)
    operation(name, {tensor}, [&] { demand(!is_complex(tensor.dtype()), kNotComplex); });
}

Tensors traced(std::string_view name, const ListFunction& function, const Tensors& arguments) {
  const Tracing tracing;
  Tensors results = function(arguments);
  need_real(name, results);
  return results;
}

// Cuts a body out of the graph around it. What a loop's parameters do not reach is computed once,
// before the loop, unless it could fail or never end.
class Closure {
 public:
  // Make it just before the body is traced.
  explicit Closure(bool hoists) : hoists_(hoists), precedes_(older_than({zeros({})})) {}

  // `parameters` were made after the closure, and stand for `operands`. Gives both lists what the
  // results capture, and returns the results in terms of the parameters alone.
  Tensors close(const Tensors& results, Tensors& parameters, Tensors& operands) {
    for (const Tensor& parameter : parameters) inside_.insert(parameter.node());
    const auto is_inside = [&](const Tensor& tensor) { return inside_.contains(tensor.node()); };
    for (const Tensor& tensor : post_order(results, precedes_)) {
      if (precedes_(tensor) || tensor->kind() == Kind::source) continue;
      const bool stays = !hoists_ || tensor->op == Op::host || tensor->kind() == Kind::control;
      if (stays || std::ranges::any_of(tensor->operands, is_inside)) inside_.insert(tensor.node());
    }
    // A view that repeats elements takes less memory inside, and a number there can take part in
    // rewrites.
    const auto is_captured = [&](const Tensor& tensor) {
      return !is_inside(tensor) && tensor->op != Op::broadcast && tensor->op != Op::strided &&
             !uniform_value(tensor);
    };
    Tensors captured = post_order(results, is_captured);
    std::erase_if(captured, std::not_fn(is_captured));
    Tensors stand_ins = captured;
    for (Tensor& each : stand_ins) each = placeholder_like(each);
    parameters = joined(std::move(parameters), stand_ins);
    operands = joined(std::move(operands), captured);
    return replace_nodes(results, captured, stand_ins);
  }

 private:
  bool hoists_;
  NodeTest precedes_;
  std::unordered_set<const Node*> inside_;
};

Tensor control_node(Op op, Tensors operands, Control control) {
  return {op, std::move(operands), {.control = std::make_shared<Control>(std::move(control))}};
}

void check_next_states(std::string_view name, const Tensors& starts, const Tensors& next,
                       bool has_results) {
  if (has_results ? next.size() < starts.size() : next.size() != starts.size()) {
    fail("{}: the function takes {}, but gives {}", name, counted(std::ssize(starts), "state"),
         counted(std::ssize(next), "tensor"));
  }
  for (std::size_t i = 0; i < starts.size(); ++i) {
    if (!same_type(starts[i], next[i]))
      reject(name, {starts[i]}, "the function changes the state to " + type_text(next[i]));
  }
}

// A loop while it is being traced. States that never change, and rows that nothing reads, are left
// out of its node.
class LoopBuilder {
 public:
  LoopBuilder(Op op, const ListFunction& step, const Tensors& starts, const Tensors& rows)
      : op_(op), starts_(starts), rows_(rows) {
    need_real(primitive(op).name, joined(starts, rows));
    for (const Tensor& start : starts) arguments_.push_back(placeholder_like(start));
    for (const Tensor& all : rows)
      arguments_.push_back(placeholder(all.dtype(), {all.shape().begin() + 1, all.shape().end()}));
    results_ = traced(primitive(op).name, step, arguments_);
    check_next_states(primitive(op).name, starts, results_, op == Op::scan);
  }

  [[nodiscard]] Tensors without_steps() const {
    Tensors all = starts_;
    for (const Tensor& row : stacked()) {
      Shape shape = row.shape();
      shape.insert(shape.begin(), 0);
      all.push_back(zeros(shape, row.dtype()));
    }
    return all;
  }

  Tensors finish(Index length, bool reverse) {
    const std::vector<std::size_t> changing = keep_changing_states();
    const Tensors states = body_.parameters;
    const Tensors rows = stacked();
    body_.results = joined(std::move(body_.results), rows);
    keep_rows_that_are_read();
    Control control{.bodies = {},
                    .states = static_cast<int>(states.size()),
                    .rows = static_cast<int>(operands_.size() - states.size()),
                    .length = length,
                    .reverse = reverse};
    if (operands_.empty())
      add_operand(zeros({}), placeholder(DType::f64, {}));  // A node needs one.
    body_.results = closure_.close(body_.results, body_.parameters, operands_);
    if (op_ == Op::scan) body_.results = joined(std::move(body_.results), states);
    control.bodies = {body_};
    const Tensor node = control_node(op_, operands_, std::move(control));
    Tensors all = starts_;
    int number = 0;
    for (const std::size_t state : changing) all[state] = result_of(node, number++);
    while (all.size() < results_.size()) all.push_back(result_of(node, number++));
    return all;
  }

 private:
  [[nodiscard]] Tensors stacked() const {
    return {results_.begin() + std::ssize(starts_), results_.end()};
  }

  void add_operand(const Tensor& operand, const Tensor& parameter) {
    operands_.push_back(operand);
    body_.parameters.push_back(parameter);
  }

  std::vector<std::size_t> keep_changing_states() {
    std::vector<std::size_t> changing;
    Tensors fixed;
    Tensors their_starts;
    for (std::size_t i = 0; i < starts_.size(); ++i) {
      const bool is_flag = op_ == Op::while_loop && i == 0;
      if (is_flag || results_[i].node() != arguments_[i].node()) {
        changing.push_back(i);
        add_operand(starts_[i], arguments_[i]);
      } else {
        fixed.push_back(arguments_[i]);
        their_starts.push_back(starts_[i]);
      }
    }
    results_ = replace_nodes(results_, fixed, their_starts);
    for (const std::size_t i : changing) body_.results.push_back(results_[i]);
    return changing;
  }

  void keep_rows_that_are_read() {
    std::unordered_set<const Node*> read;
    for (const Tensor& tensor : post_order(body_.results, older_than(arguments_)))
      read.insert(tensor.node());
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const Tensor& row = arguments_[starts_.size() + i];
      if (read.contains(row.node())) add_operand(rows_[i], row);
    }
  }

  Op op_;
  Tensors starts_, rows_;
  Closure closure_{true};
  Tensors arguments_, results_;  // Of the function.
  Tensors operands_;
  Body body_;
};

Tensor one_number(std::string_view name, const Tensors& given, DType dtype) {
  if (given.size() != 1 || given[0].size() != 1)
    reject(name, given, "the condition must be one number");
  const Tensor number = reshape(given[0], {});
  return number.dtype() == dtype ? number : Tensor(Op::convert, {number}, {.dtype = dtype});
}

}  // namespace

Tensors joined(Tensors first, const Tensors& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Tensors make_scan(const ListFunction& step, const Tensors& starts, const Tensors& rows,
                  Index length, bool reverse) {
  if (length < 0) fail("scan: the length is {}, and cannot be negative", length);
  for (const Tensor& all : rows) {
    if (all.rank() == 0 || all.shape()[0] != length)
      reject("scan", {all}, fmt::format("it must have {}", counted(length, "row")));
  }
  LoopBuilder loop(Op::scan, step, starts, rows);
  return length == 0 ? loop.without_steps() : loop.finish(length, reverse);
}

Tensors make_flagged_loop(const ListFunction& step, const Tensors& starts) {
  ensure(starts[0].dtype() == DType::boolean && starts[0].size() == 1, "a loop's flag is one bool");
  return LoopBuilder(Op::while_loop, step, starts, {}).finish(0, false);
}

// The condition is computed once before the loop, and then at the end of each step.
Tensors make_while(const ListFunction& condition, const ListFunction& step, const Tensors& starts) {
  constexpr std::string_view kName = "while_loop";
  need_real(kName, starts);
  Tensors states = starts;
  for (Tensor& state : states) state = placeholder_like(state);
  const Tensor flag = one_number(kName, traced(kName, condition, states), DType::boolean);
  const auto with_flag = [&](const Tensors& given) {
    return joined(replace_nodes({flag}, states, given), given);
  };
  const auto flagged_step = [&](const Tensors& given) {
    const Tensors next = traced(kName, step, {given.begin() + 1, given.end()});
    check_next_states(kName, starts, next, false);
    return with_flag(next);
  };
  const Tensors last = make_flagged_loop(flagged_step, with_flag(starts));
  return {last.begin() + 1, last.end()};
}

Tensors make_switch(const Tensor& index, std::span<const ListFunction> branches,
                    const Tensors& operands) {
  if (branches.empty()) fail("cond: it needs a branch");
  Tensors own_operands = {one_number("cond", {index}, DType::i64)};
  Closure closure(false);
  Tensors parameters = {placeholder(DType::i64, {})};
  Tensors all = traced("cond", branches[0], operands);
  const auto count = std::ssize(all);
  for (const ListFunction& branch : branches.subspan(1)) {
    const Tensors results = traced("cond", branch, operands);
    if (std::ssize(results) != count)
      fail("cond: one branch gives {}, and another {}", counted(count, "tensor"), results.size());
    for (Index k = 0; k < count; ++k) {
      if (!same_type(all[k], results[k]))
        reject("cond", {all[k], results[k]}, "the branches must give the same shapes and dtypes");
    }
    all = joined(std::move(all), results);
  }
  if (count == 0) return {};
  all = closure.close(all, parameters, own_operands);
  Control control;
  for (auto first = all.begin(); first != all.end(); first += count)
    control.bodies.push_back({parameters, {first, first + count}});
  const Tensor node = control_node(Op::cond, std::move(own_operands), std::move(control));
  Tensors results(count);
  for (int k = 0; k < count; ++k) results[k] = result_of(node, k);
  return results;
}

}  // namespace samebits::detail

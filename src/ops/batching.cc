#include "ops/batching.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "graph/equal_nodes.h"
#include "graph/primitives.h"
#include "ops/control.h"
#include "ops/custom_rules.h"
#include "ops/factorisations.h"
#include "ops/ops.h"

namespace samebits::detail {
namespace {

// NOLINTBEGIN(misc-no-recursion): it goes as deep as bodies are nested.

Shape with_first_axis(Shape shape, Index count) {
  shape.insert(shape.begin(), count);
  return shape;
}

Tensor host_for_each_row(const Tensor& node, const Tensors& operands, Index count) {
  Tensors rows;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (has_rows(operands[i], node->operands[i])) rows.push_back(operands[i]);
  }
  const auto call = [&](const Tensors& row) {
    Tensors own = operands;
    auto next = row.begin();
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (has_rows(operands[i], node->operands[i])) own[i] = *next++;
    }
    return Tensors{{Op::host, own, node->attributes}};
  };
  return make_scan(call, {}, rows, count, false)[0];
}

// Operands that are the same for every row have no first axis for them yet.
Tensor batched_node(const Tensor& node, Tensors operands, Index count) {
  if (node->kind() == Kind::host) return host_for_each_row(node, operands, count);
  if (has_custom_rule(node)) return batched_custom_rule(node, std::move(operands), count);
  if (node->kind() == Kind::matmul) return matmul(operands[0], operands[1]);
  if (node->kind() == Kind::solve)
    return broadcast_solve(node->op, operands[0], operands[1], node->attributes);
  if (node->kind() == Kind::factor)
    return packed_factors(node->op, operands[0], static_cast<Index>(node->attributes.values[0]));
  if (node->kind() == Kind::gather && !has_rows(operands[0], node->operands[0])) {
    const int axis = node->attributes.axis;
    return with_batch_in_axis(operands[1], axis, [&](const Tensor& indices) {
      return Tensor(Op::gather, {operands[0], indices}, node->attributes);
    });
  }
  for (std::size_t i = 0; i < operands.size(); ++i)
    operands[i] = with_rows(operands[i], node->operands[i], count);
  Attributes attributes = node->attributes;
  attributes.shape = with_first_axis(node.shape(), count);
  if (node->kind() >= Kind::cholesky) {
    for (Tensor& operand : operands) {
      Shape shape(operand.shape().begin() + 1, operand.shape().end());
      shape[0] *= count;
      operand = reshape(operand, shape);
    }
    return reshape({node->op, operands, attributes}, attributes.shape);
  }
  if (attributes.axis != kNoAxis) ++attributes.axis;
  for (int& axis : attributes.order) ++axis;
  if (node->op == Op::transpose) attributes.order.insert(attributes.order.begin(), 0);
  return {node->op, std::move(operands), std::move(attributes)};
}

class Batch {
 public:
  Batch(const Tensors& results, Tensors row, Tensors rows)
      : results_(results),
        row_(std::move(row)),
        rows_(std::move(rows)),
        count_(rows_[0].shape()[0]) {
    for (Tensor& each : row_) each = parts_of(each);
    for (Tensor& each : rows_) each = parts_of(each);
    for (const Tensor& each : row_) varying_.insert(each.node());
    const auto is_varying = [&](const Tensor& tensor) { return varying_.contains(tensor.node()); };
    for (const Tensor& node : post_order(results, older_than(row_))) {
      if (std::ranges::none_of(node->operands, is_varying)) continue;
      varying_.insert(node.node());
      order_.push_back(node);
    }
  }

  [[nodiscard]] bool has_axes_to_spare() const {
    return std::ranges::none_of(order_, [](const Tensor& node) {
      return node.rank() + 2 > kMaxRank || std::ranges::any_of(node->operands, [](const Tensor& x) {
               return x.rank() == kMaxRank;
             });
    });
  }

  Tensors together() {
    for (std::size_t i = 0; i < row_.size(); ++i) batched_[row_[i].node()] = rows_[i];
    std::unordered_map<const Node*, Tensors> of_controls;
    for (const Tensor& node : order_) {
      if (node->op == Op::result) {
        const auto found = of_controls.find(node->operands[0].node());
        if (found == of_controls.end()) continue;
        // A shared one too is read from the new node, so that the old one need not run.
        batched_[node.node()] = found->second[node->attributes.start];
        continue;
      }
      const Tensors operands = all_batched(node->operands);
      if (same_nodes(operands, node->operands)) continue;
      if (node->kind() == Kind::control) {
        of_controls[node.node()] = batched_control(node, operands, count_);
      } else if (std::ranges::count(which_have_rows(operands, node->operands), true) == 0) {
        batched_[node.node()] = {node->op, operands, node->attributes};
      } else {
        batched_[node.node()] = batched_node(node, operands, count_);
      }
    }
    return all_batched(results_);
  }

  [[nodiscard]] Tensors one_by_one() const {
    Tensors varying = results_;
    std::erase_if(varying, [&](const Tensor& result) { return !varying_.contains(result.node()); });
    for (Tensor& each : varying) each = parts_of(each);
    const auto step = [&](const Tensors& row) { return replace_nodes(varying, row_, row); };
    const Tensors stacked = make_scan(step, {}, rows_, count_, false);
    Tensors all = results_;
    for (auto next = stacked.begin(); Tensor & each : all) {
      if (varying_.contains(each.node())) each = from_parts(*next++, each.dtype());
    }
    return all;
  }

 private:
  [[nodiscard]] Tensors all_batched(Tensors tensors) const {
    for (Tensor& tensor : tensors) {
      if (const auto found = batched_.find(tensor.node()); found != batched_.end())
        tensor = found->second;
    }
    return tensors;
  }

  Tensors results_, row_, rows_;
  Index count_;
  Tensors order_;  // The nodes that `row_` reaches.
  std::unordered_set<const Node*> varying_;
  std::unordered_map<const Node*, Tensor> batched_;
};

}  // namespace

Tensor placeholder_for_row(std::string_view name, const Tensor& rows) {
  return operation(name, {rows}, [&] {
    demand(!is_complex(rows.dtype()), kNotComplex);
    demand(rows.rank() > 0, "a scalar has no rows");
    return placeholder(rows.dtype(), {rows.shape().begin() + 1, rows.shape().end()});
  });
}

Tensor for_each_of(Index count, const Tensor& x) {
  return broadcast_to(x, with_first_axis(x.shape(), count));
}

std::vector<bool> which_have_rows(const Tensors& given, const Tensors& own) {
  std::vector<bool> all(given.size());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = has_rows(given[i], own[i]);
  return all;
}

Tensors for_all_rows(const Tensors& results, const Tensors& row, const Tensors& rows) {
  if (rows.empty()) return results;
  Batch batch(results, row, rows);
  return batch.has_axes_to_spare() ? batch.together() : batch.one_by_one();
}

Body for_all_rows(const Body& body, const std::vector<bool>& varies, Index count) {
  Body batched = body;
  Tensors row;
  Tensors rows;
  for (std::size_t i = 0; i < varies.size(); ++i) {
    if (!varies[i]) continue;
    const Tensor& own = row.emplace_back(body.parameters[i]);
    rows.push_back(placeholder(own.dtype(), with_first_axis(own.shape(), count)));
    batched.parameters[i] = rows.back();
  }
  batched.results = for_all_rows(body.results, row, rows);
  return batched;
}

// NOLINTEND(misc-no-recursion)

}  // namespace samebits::detail

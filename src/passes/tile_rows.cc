// Row tiling. Rows spread forward from the inputs that declare them, through every operation that
// treats each row alone, and end in reductions.
//
// Values are then put in phases: even ones run once, and odd ones are passes over rows. A tiled
// value may share a phase with the tiled values that it reads row by row. Anything else that it
// needs must be complete, so it comes from an earlier phase.
#include <algorithm>
#include <map>

#include "passes/passes.h"

namespace samebits::detail {
namespace {

Index count_before(const Shape& shape, int axis) {
  return element_count({shape.begin(), shape.begin() + axis});
}

int row_axis_of_view(const Tensor& view, int from) {
  if (from == kNoAxis) return kNoAxis;
  const Attributes& attributes = view->attributes;
  const Shape& before = view->operands[0].shape();
  switch (view->op) {
    case Op::transpose:
      return static_cast<int>(std::ranges::find(attributes.order, from) - attributes.order.begin());
    case Op::slice:
      return attributes.axis == from ? kNoAxis : from;
    case Op::reshape:
      for (int axis = 0; axis < view.rank(); ++axis) {
        if (view.shape()[axis] == before[from] &&
            count_before(view.shape(), axis) == count_before(before, from)) {
          return axis;
        }
      }
      return kNoAxis;
    default:
      return from;
  }
}

// The one loop axis along which all of the value's operands with rows have them.
int shared_loop_axis(const Plan& plan, const Value& value) {
  if (value.kind() == Kind::cholesky || value.kind() == Kind::solve) return kNoAxis;
  int shared = kNoAxis;
  for (int i = 0; i < std::ssize(value.operands); ++i) {
    const int axis = plan.values[value.operands[i]].row_axis;
    if (axis == kNoAxis) continue;
    const int loop_axis = loop_axis_of(value.tensor, i, axis);
    if (shared != kNoAxis && shared != loop_axis) return kNoAxis;
    shared = loop_axis;
  }
  const bool joins_rows =
      value.kind() == Kind::concatenate && shared == value.tensor->attributes.axis;
  return joins_rows ? kNoAxis : shared;
}

void spread_rows(Plan& plan) {
  for (Value& value : plan.values) {
    const Tensor& tensor = value.tensor;
    if (tensor.size() == 0) continue;
    if (tensor->op == Op::input) {
      // A single row is left whole: an axis of extent 1 may be broadcast or reshaped away.
      const int axis = tensor->attributes.axis;
      if (axis != kNoAxis && tensor.shape()[axis] > 1) value.row_axis = axis;
    } else if (value.kind() == Kind::view) {
      value.row_axis = row_axis_of_view(tensor, plan.values[value.operands[0]].row_axis);
    } else if (value.computed()) {
      value.loop_axis = shared_loop_axis(plan, value);
      if (!value.tiled()) continue;
      value.rows = loop_extents(tensor)[value.loop_axis];
      if (value.loop_axis != reduced_axis(tensor)) value.row_axis = value.loop_axis;
    }
  }
}

bool reads_by_row(const Value& reader, const Value& operand) {
  return reader.tiled() && operand.row_axis != kNoAxis;
}

// The least number of phases from the operand's base to its reader.
int phase_gap(const Plan& plan, const Value& reader, const Value& operand) {
  return plan.values[operand.base].tiled() && !reads_by_row(reader, operand) ? 1 : 0;
}

std::vector<int> assign_phases(const Plan& plan) {
  const auto count = static_cast<int>(plan.values.size());
  std::vector<int> phase(count, 0);
  for (int i = 0; i < count; ++i) {
    const Value& value = plan.values[i];
    if (!value.computed()) continue;
    for (const int index : value.operands) {
      const Value& operand = plan.values[index];
      phase[i] = std::max(phase[i], phase[operand.base] + phase_gap(plan, value, operand));
    }
    if ((phase[i] % 2 == 1) != value.tiled()) ++phase[i];
  }
  // Rows are then made as late as their readers allow, so that fewer are kept between passes.
  std::vector<int> latest(count, std::numeric_limits<int>::max());
  for (int i = count - 1; i >= 0; --i) {
    const Value& value = plan.values[i];
    if (!value.computed()) continue;
    if (value.tiled() && !value.total() && !value.readers.empty()) {
      phase[i] = latest[i] % 2 == 1 ? latest[i] : latest[i] - 1;
    }
    for (const int index : value.operands) {
      const Value& operand = plan.values[index];
      int& bound = latest[operand.base];
      bound = std::min(bound, phase[i] - phase_gap(plan, value, operand));
    }
  }
  return phase;
}

void form_stages(Plan& plan, const std::vector<int>& phase) {
  std::map<std::pair<int, Index>, std::vector<int>> by_phase_and_rows;
  for (int i = 0; i < std::ssize(plan.values); ++i) {
    if (plan.values[i].computed()) by_phase_and_rows[{phase[i], plan.values[i].rows}].push_back(i);
  }
  for (auto& [key, members] : by_phase_and_rows) {
    Stage stage{};
    stage.rows = key.second;
    stage.leaf = kLeaf;
    for (const int index : members) {
      Value& value = plan.values[index];
      value.stage = static_cast<int>(plan.stages.size());
      if (value.total()) stage.leaf = std::max(stage.leaf, value.tensor->attributes.leaf);
    }
    plan.stages.push_back(stage);
    plan.members.push_back(std::move(members));
  }
}

void mark_streamed(Plan& plan) {
  for (Value& value : plan.values) {
    value.streamed = value.tiled() && !value.total() && value.argument < 0;
    if (!value.computed()) continue;
    for (const int index : value.operands) {
      const Value& operand = plan.values[index];
      Value& base = plan.values[operand.base];
      if (base.stage != value.stage || !reads_by_row(value, operand)) base.streamed = false;
    }
  }
}

}  // namespace

void tile_rows(Plan& plan, bool tile) {
  if (tile) spread_rows(plan);
  form_stages(plan, assign_phases(plan));
  mark_streamed(plan);
}

}  // namespace samebits::detail

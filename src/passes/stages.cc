// Values are put in phases: even ones run once, and odd ones are passes over rows. A tiled
// value may share a phase with the tiled values that it reads row by row. Anything else that it
// needs must be complete, so it comes from an earlier phase.
#include <algorithm>
#include <map>
#include <utility>

#include "passes/passes.h"

namespace samebits::detail {
namespace {

// The least number of phases from an operand's base to its reader.
int phase_gap(const Plan& plan, const Value& reader, int operand) {
  return plan.base_of(reader, operand).tiled() && !plan.reads_by_row(reader, operand) ? 1 : 0;
}

std::vector<int> assign_phases(const Plan& plan) {
  const auto count = static_cast<int>(plan.values.size());
  std::vector<int> phase(count, 0);
  const std::vector<std::vector<int>> earlier = readers_before_updates(plan);
  for (int i = 0; i < count; ++i) {
    const Value& value = plan.values[i];
    if (!value.computed()) continue;
    for (int k = 0; k < std::ssize(value.operands); ++k) {
      phase[i] = std::max(phase[i],
                          phase[plan.values[value.operands[k]].base] + phase_gap(plan, value, k));
    }
    for (const int reader : earlier[i]) phase[i] = std::max(phase[i], phase[reader]);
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
    for (const int reader : earlier[i]) latest[reader] = std::min(latest[reader], phase[i]);
    for (int k = 0; k < std::ssize(value.operands); ++k) {
      int& bound = latest[plan.values[value.operands[k]].base];
      bound = std::min(bound, phase[i] - phase_gap(plan, value, k));
    }
  }
  return phase;
}

// A call to the host is a stage by itself, and so is a loop or a branch with its results.
void group_by_phase(Plan& plan, const std::vector<int>& phase) {
  std::map<std::pair<int, Index>, std::vector<int>> by_phase_and_rows;
  for (int i = 0; i < std::ssize(plan.values); ++i) {
    if (plan.values[i].computed()) by_phase_and_rows[{phase[i], plan.values[i].rows}].push_back(i);
  }
  for (const auto& [key, members] : by_phase_and_rows) {
    for (bool closed = true; const int index : members) {
      Value& value = plan.values[index];
      if (value.kind() == Kind::result) {
        value.stage = plan.values[value.operands[0]].stage;
        plan.members[value.stage].push_back(index);
        continue;
      }
      const bool alone = value.called();
      if (std::exchange(closed, alone) || alone) {
        plan.stages.emplace_back().rows = key.second;
        plan.stages.back().leaf = kLeaf;
        plan.members.emplace_back();
      }
      value.stage = static_cast<int>(plan.stages.size()) - 1;
      plan.members.back().push_back(index);
      Index& leaf = plan.stages.back().leaf;
      if (value.total()) leaf = std::max(leaf, value.tensor->attributes.leaf);
    }
  }
}

void mark_streamed(Plan& plan) {
  for (Value& value : plan.values) {
    value.streamed = value.tiled() && !value.total() && value.argument < 0;
    if (!value.computed()) continue;
    for (int k = 0; k < std::ssize(value.operands); ++k) {
      Value& base = plan.values[plan.values[value.operands[k]].base];
      if (base.stage != value.stage || !plan.reads_by_row(value, k)) base.streamed = false;
    }
  }
}

}  // namespace

void form_stages(Plan& plan) {
  group_by_phase(plan, assign_phases(plan));
  mark_streamed(plan);
}

}  // namespace samebits::detail

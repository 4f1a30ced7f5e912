#include <algorithm>

#include "passes/passes.h"

namespace samebits::detail {

void fuse(Plan& plan) {
  std::vector<int> steps(plan.values.size(), 1);
  // A fused value has no memory, so nothing may look at it through a view.
  std::vector<bool> viewed(plan.values.size());
  for (int i = static_cast<int>(plan.values.size()) - 1; i >= 0; --i) {
    Value& value = plan.values[i];
    if (value.kind() == Kind::view) viewed[value.base] = true;
    if (value.kind() != Kind::map || value.argument >= 0 || viewed[i]) continue;
    const int group = plan.values[value.readers.front()].group;
    const auto joins = [&](int index) {
      const Value& reader = plan.values[index];
      return reader.kind() == Kind::map && reader.group == group && reader.stage == value.stage;
    };
    if (steps[group] < kMostSteps && std::ranges::all_of(value.readers, joins)) {
      value.group = group;
      ++steps[group];
    }
  }
}

void place_parts(Plan& plan) {
  constexpr Index kFewestElements = 64;  // Scalar code moves fewer for nothing.
  constexpr int kMostDepth = 16;         // Other passes follow a part up to its whole.
  std::vector<int> depths(plan.values.size());
  for (int index = 0; index < std::ssize(plan.values); ++index) {
    const Value& whole = plan.values[index];
    if (whole.kind() != Kind::concatenate || whole.tensor.size() < kFewestElements) continue;
    for (const int operand : whole.operands) {
      Value& part = plan.values[operand];
      const bool has_any_layout = part.kind() == Kind::concatenate ||
                                  (part.kind() == Kind::map && part.tensor->op != Op::copy);
      if (!has_any_layout || part.argument >= 0 || part.readers.size() > 1 ||
          part.stage != whole.stage || part.loop_axis != whole.loop_axis ||
          depths[operand] == kMostDepth)
        continue;
      part.inside = index;
      depths[index] = std::max(depths[index], depths[operand] + 1);
    }
  }
}

}  // namespace samebits::detail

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

}  // namespace samebits::detail

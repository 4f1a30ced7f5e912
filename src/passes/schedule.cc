// A depth-first walk finishes one output's whole chain before it starts the next, though the chains
// of a value and its derivatives share their operands step by step. Running each instruction of a
// pass as early as it can keeps them side by side, so that those operands are still in the cache,
// and die sooner.
#include <algorithm>

#include "passes/passes.h"

namespace samebits::detail {

void schedule(Plan& plan, bool gathers_maps) {
  for (int stage = 0; stage < std::ssize(plan.stages); ++stage) {
    std::vector<int>& members = plan.members[stage];
    const auto depth_of = [&](int member) -> int& {
      return plan.values[plan.values[member].group].depth;
    };
    const auto is_map = [&](int member) { return plan.values[member].kind() == Kind::map; };
    // A body's own order lets it update its states in place.
    if (plan.stages[stage].rows > 0 || (plan.in_waves && !plan.is_body)) {
      for (const int member : members) depth_of(member) = is_map(member) || !gathers_maps ? 0 : 1;
      for (const int member : members) {
        for (const int operand : plan.values[member].operands) {
          const Value& base = plan.values[plan.values[operand].base];
          if (base.stage != stage || base.group == plan.values[member].group) continue;
          // Gathered maps have the even depths.
          const bool alike = gathers_maps && is_map(member) == is_map(base.group);
          const int gap = alike ? (is_map(member) ? 0 : 2) : 1;
          depth_of(member) = std::max(depth_of(member), depth_of(base.group) + gap);
        }
      }
      std::ranges::sort(members, {},
                        [&](int member) { return std::pair(depth_of(member), member); });
    }
    for (int position = 0; const int member : members) plan.values[member].position = position++;
  }
}

}  // namespace samebits::detail

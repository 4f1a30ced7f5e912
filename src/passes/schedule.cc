// A depth-first walk finishes one output's whole chain before it starts the next, though the chains
// of a value and its derivatives share their operands step by step. Running each instruction of a
// pass as early as it can keeps them side by side, so that those operands are still in the cache,
// and die sooner.
#include <algorithm>

#include "passes/passes.h"

namespace samebits::detail {

void schedule(Plan& plan) {
  std::vector<int> depth(plan.values.size());  // By root: the longest chain of its stage up to it.
  for (int stage = 0; stage < std::ssize(plan.stages); ++stage) {
    std::vector<int>& members = plan.members[stage];
    if (plan.stages[stage].rows > 0) {
      for (const int member : members) {
        const Value& value = plan.values[member];
        for (const int operand : value.operands) {
          const Value& base = plan.values[plan.values[operand].base];
          if (base.stage != stage || base.group == value.group) continue;
          depth[value.group] = std::max(depth[value.group], depth[base.group] + 1);
        }
      }
      std::ranges::sort(members, {}, [&](int member) {
        return std::pair(depth[plan.values[member].group], member);
      });
    }
    for (int position = 0; const int member : members) plan.values[member].position = position++;
  }
}

}  // namespace samebits::detail

#include <algorithm>

#include "passes/passes.h"

namespace samebits::detail {
namespace {

const RowHome* home_of(const Value& value) { return value.tensor->attributes.home.get(); }

}  // namespace

bool has_home(const Plan& plan) {
  return std::ranges::any_of(
      plan.stored, [](const Tensor& source) { return source->attributes.home != nullptr; });
}

HomeUse find_home_use(const Plan& plan, bool writes_rows) {
  HomeUse use{std::vector<bool>(plan.stages.size())};
  for (const Value& value : plan.values) {
    for (int k = 0; value.computed() && k < std::ssize(value.operands); ++k) {
      const Value& base = plan.base_of(value, k);
      if (home_of(base) == nullptr) continue;
      use.stages[value.stage] = true;
      // The entries of sparse rows have no axis of rows, and are read as their spans are.
      const bool is_entries = base.tensor->attributes.axis == kNoAxis;
      if (!is_entries && !plan.reads_by_row(value, k)) use.mixes_rows = true;
    }
  }
  for (const Value& value : plan.values) {
    if (!value.computed() || !use.stages[value.stage] || value.streamed || value.total()) continue;
    if (!writes_rows || value.argument < 0) use.mixes_rows = true;
  }
  return use;
}

}  // namespace samebits::detail

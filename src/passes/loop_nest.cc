#include "passes/loop_nest.h"

#include <algorithm>
#include <vector>

namespace samebits::detail {
namespace {

struct Axis {
  Index extent;
  std::vector<Index> stride;  // By operand.
  bool rows;

  // How many operands a vector along this axis can reach without gathering.
  [[nodiscard]] auto ease() const {
    return extent == 1 ? -1 : std::ranges::count_if(stride, [](Index step) { return step <= 1; });
  }

  [[nodiscard]] bool continues(const Axis& outer) const {
    const auto spans = [&](Index inner, Index next) { return inner * extent == next; };
    return !rows && !outer.rows && std::ranges::equal(stride, outer.stride, spans);
  }
};

}  // namespace

void simplify_loops(Instruction& instruction, std::span<Operand> operands, int reduced) {
  const auto axis_at = [&](int index) {
    Axis axis{instruction.extent[index], {}, index == instruction.row_axis};
    for (const Operand& operand : operands) axis.stride.push_back(operand.stride[index]);
    return axis;
  };
  std::vector<Axis> free;
  for (int index = 0; index < instruction.rank; ++index) {
    if (index != reduced && (instruction.extent[index] != 1 || index == instruction.row_axis))
      free.push_back(axis_at(index));
  }
  std::ranges::sort(free, std::greater(), &Axis::stride);

  std::vector<Axis> axes;
  for (Axis& axis : free) {
    if (!axes.empty() && axis.continues(axes.back())) {
      axis.extent *= axes.back().extent;
      axes.pop_back();
    }
    axes.push_back(std::move(axis));
  }
  if (axes.empty()) axes.push_back({1, std::vector<Index>(operands.size(), 1), false});
  // The easiest axis goes innermost. Among equals, the one along which the result is densest.
  const auto easiest = std::ranges::max_element(axes.rbegin(), axes.rend(), {}, &Axis::ease);
  std::rotate(axes.rbegin(), easiest, easiest + 1);
  if (reduced >= 0) axes.push_back(axis_at(reduced));

  instruction.rank = static_cast<int>(axes.size());
  for (int index = 0; index < instruction.rank; ++index) {
    instruction.extent[index] = axes[index].extent;
    if (axes[index].rows) instruction.row_axis = index;
    for (std::size_t i = 0; i < operands.size(); ++i)
      operands[i].stride[index] = axes[index].stride[i];
  }
}

}  // namespace samebits::detail

#include "backends/cpu/planes.h"

#include <cstring>

namespace samebits::detail {
namespace {

void run_planes(const Call& whole) {
  const int axes = whole.instruction->rank - 2;
  Kernel plane = nullptr;
  std::memcpy(static_cast<void*>(&plane), whole.plan.data(), sizeof plane);
  std::array<std::byte*, 3> data{};
  Call call = whole;
  call.data = data.data();
  PerAxis position{};
  do {
    for (int k = 0; k < whole.instruction->operand_count; ++k) {
      const Operand& operand = whole.operands[k];
      data[k] =
          whole.data[k] + (offset_of(position, operand.stride, axes) * size_of(operand.dtype));
    }
    plane(call);
  } while (advance(position, whole.extent, axes));
}

}  // namespace

Kernel over_planes(Call& call, Kernel plane) {
  if (call.instruction->rank <= 2) return plane;
  std::memcpy(call.plan.data(), static_cast<const void*>(&plane), sizeof plane);
  return run_planes;
}

}  // namespace samebits::detail

#include "backends/host/generated_steps.h"

#include <algorithm>
#include <cstddef>
#include <map>

#include "backends/host/x86/block.h"

namespace samebits::detail {
namespace {

using x86::Register;

// By space. The step itself comes in rdi.
constexpr std::array kSpaceRegisters = {Register::rsi, Register::rdx, Register::r8, Register::r9};

x86::Place address_of(const NumberPlace& place, Index bytes_per_register) {
  const Register base = kSpaceRegisters[static_cast<std::size_t>(place.space)];
  if (place.space == Space::tile) return {{base, place.offset * bytes_per_register}};
  if (place.space != Space::argument) return {{base, place.offset}};
  static_assert(offsetof(Region, address) == 0);
  return {{base, place.offset}, place.argument * Index{sizeof(Region)}};
}

}  // namespace

bool can_generate(const PendingStep& step) {
  return is_float(step.dtype) && x86::has_code(step.op) &&
         std::ranges::all_of(step.places, x86::fits_displacement, &NumberPlace::offset);
}

Index generate_steps(std::span<const PendingStep> steps, x86::Assembler& assembler) {
  constexpr Index kBytes = sizeof(std::uint64_t);
  x86::Block block(assembler);
  std::map<NumberPlace, int> values;
  for (const PendingStep& step : steps) {
    std::array<int, 3> sources{};
    for (int k = 0; k < 3; ++k) {
      const auto known = values.find(step.places[k + 1]);
      sources[k] = known != values.end()
                       ? known->second
                       : block.read(step.dtype, address_of(step.places[k + 1], kBytes));
    }
    const int value = values[step.places[0]] = block.apply(step.op, step.dtype, sources);
    if (step.leaves_run) block.write(value, address_of(step.places[0], kBytes));
  }
  const Index start = assembler.begin_function();
  for (Index place = offsetof(ScalarStep, places); const Register base : kSpaceRegisters) {
    assembler.load(base, {Register::rdi, place});
    place += kBytes;
  }
  const Index frame = block.spill_bytes(x86::kOneNumber);
  assembler.add(Register::rsp, -frame);
  block.emit(x86::kOneNumber);
  assembler.add(Register::rsp, frame);
  assembler.add(Register::rdi, sizeof(ScalarStep));
  assembler.jump({Register::rdi, offsetof(ScalarStep, kernel)});
  return start;
}

}  // namespace samebits::detail

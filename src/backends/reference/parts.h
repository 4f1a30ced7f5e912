// What the files of the reference back end share.
#pragma once

#include "backends/host/kernels.h"

namespace samebits::detail {

template <class T>
T& element(const Call& call, int operand, const PerAxis& position) {
  const Index offset = offset_of(position, call.operands[operand].stride, call.instruction->rank);
  return call.pointer<T>(operand)[offset];
}

void add_reference_factors(KernelSet& set);
void add_reference_integers(KernelSet& set);
void add_reference_sequences(KernelSet& set);

}  // namespace samebits::detail

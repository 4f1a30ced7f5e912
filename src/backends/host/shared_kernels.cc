#include "backends/host/shared_kernels.h"

#include "backends/reference/parts.h"

namespace samebits::detail {

KernelSet with_shared_kernels(KernelSet set) {
  add_reference_integers(set);
  add_reference_sequences(set);
  return set;
}

}  // namespace samebits::detail

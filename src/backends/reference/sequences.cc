#include "backends/reference/parts.h"

namespace samebits::detail {

void add_reference_sequences(KernelSet& /*set*/) {}

}  // namespace samebits::detail

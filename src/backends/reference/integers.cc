#include "backends/reference/parts.h"

namespace samebits::detail {

void add_reference_integers(KernelSet& /*set*/) {}

}  // namespace samebits::detail

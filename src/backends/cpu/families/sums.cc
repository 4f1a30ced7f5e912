#define SAMEBITS_KERNELS "backends/cpu/families/sums-inl.h"
#include "backends/cpu/targets.h"  // IWYU pragma: keep

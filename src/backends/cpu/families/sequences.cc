#define SAMEBITS_KERNELS "backends/cpu/families/sequences-inl.h"
#include "backends/cpu/targets.h"  // IWYU pragma: keep

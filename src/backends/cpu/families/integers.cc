#define SAMEBITS_KERNELS "backends/cpu/families/integers-inl.h"
#include "backends/cpu/targets.h"  // IWYU pragma: keep

#include "backends/host/factors/factors.h"

#define SAMEBITS_KERNELS "backends/cpu/families/factors-inl.h"
#include "backends/cpu/targets.h"  // IWYU pragma: keep

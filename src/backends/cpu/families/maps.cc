#include "backends/scalar_elementwise.h"  // IWYU pragma: keep

#define SAMEBITS_KERNELS "backends/cpu/families/maps-inl.h"
#include "backends/cpu/targets.h"  // IWYU pragma: keep

#define SAMEBITS_KERNELS "backends/cpu/families/sequences-inl.h"
#include "backends/cpu/integer_prelude.h"  // IWYU pragma: keep
#include "backends/cpu/targets.h"          // IWYU pragma: keep

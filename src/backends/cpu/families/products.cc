#define SAMEBITS_KERNELS "backends/cpu/families/products-inl.h"
#include "backends/cpu/matrix_prelude.h"  // IWYU pragma: keep
#include "backends/cpu/targets.h"         // IWYU pragma: keep

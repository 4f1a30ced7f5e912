// Full-batch training with the same bits on any thread count and instruction set.
#pragma once

#include "samebits/fit.h"        // IWYU pragma: export
#include "samebits/model.h"      // IWYU pragma: export
#include "samebits/objective.h"  // IWYU pragma: export
#include "samebits/scope.h"      // IWYU pragma: export
#include "samebits/types.h"      // IWYU pragma: export

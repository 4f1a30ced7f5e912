#pragma once

#include <map>
#include <string>

#include "optim/optimiser.h"
#include "samebits/minimize.h"

namespace samebits::detail {

/// The optimiser's options, but for the preconditioner. Throws for one that is out of range.
OptimiserOptions translate(const MinimizeOptions& options, VectorSpace space);

/// By name, the options that a saved state must share with the run that goes on from it.
std::map<std::string, std::string> settings_of(const MinimizeOptions& options, VectorSpace space);

}  // namespace samebits::detail

// Options and results as JSON, for the model file and the command alike.
#pragma once

#include "data/json.h"
#include "samebits/fit.h"

namespace samebits::detail {

/// Every option that affects the bits, under the command's names. No path is among them.
Json settings_record(const FitOptions& options);

Json summary_record(const Summary& summary);
Summary parse_summary(const Json& record);

}  // namespace samebits::detail

// One HTML page on a fit, with no script and no reference to anything outside it.
#pragma once

#include "learn/model_state.h"
#include "learn/profile.h"

namespace samebits::detail {

/// What a run knows beside its model.
struct Evidence {
  std::string source;
  std::vector<Progress> history;
  Profile training, held_out;
  std::vector<std::string> warnings;
};

std::string report_page(const ModelState& model, const Evidence& evidence);

}  // namespace samebits::detail

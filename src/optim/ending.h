#pragma once

#include <string_view>

#include "core/dtype.h"

namespace samebits::detail {

/// Why a run ended, in more detail than its status. The numbers are part of a saved state.
enum class Ending : std::uint8_t {
  none,
  stationary,
  settled,
  rounded,
  iteration_limit,
  evaluation_limit,
  stuck,
  unbounded,
  flat,
  uphill,
  not_finite,
};

/// A run that has not ended counts as stopped.
Status status_of(Ending ending);

/// A sentence for the user.
std::string_view explain(Ending ending);

}  // namespace samebits::detail

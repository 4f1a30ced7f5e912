#include "optim/ending.h"

#include <array>

namespace samebits::detail {
namespace {

struct Meaning {
  Status status;
  std::string_view text;
};

constexpr std::array kMeanings = {
    Meaning{Status::stopped, "stopped before the end"},
    Meaning{Status::converged, "the gradient is zero, or points only out of the bounds"},
    Meaning{Status::converged, "the step and the predicted decrease are within the tolerance"},
    Meaning{Status::converged, "rounding hides whatever improvement is left"},
    Meaning{Status::max_iterations, "the limit on iterations was reached"},
    Meaning{Status::max_evaluations, "the limit on evaluations was reached"},
    Meaning{Status::stalled,
            "no better point was found, though the gradient promises one: the function may have a "
            "corner or an edge here, or be noisy, or its gradient may be inexact"},
    Meaning{Status::stalled, "the function never stopped improving: it may be unbounded"},
    Meaning{Status::stalled,
            "the gradient faded until it underflowed: the optimum may be infinitely far away"},
    Meaning{Status::stalled,
            "the function gets worse in the direction in which its gradient says that it gets "
            "better: check the gradient"},
    Meaning{Status::not_finite, "the value or the gradient is not finite at the starting point"},
};

static_assert(kMeanings.size() == static_cast<std::size_t>(Ending::not_finite) + 1);

}  // namespace

Status status_of(Ending ending) { return kMeanings.at(static_cast<std::size_t>(ending)).status; }

std::string_view explain(Ending ending) {
  return kMeanings.at(static_cast<std::size_t>(ending)).text;
}

}  // namespace samebits::detail

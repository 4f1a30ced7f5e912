// A radix sort. It has no use for vectors, so one kernel serves every instruction set.
#pragma once

#include "backends/host/kernels.h"

namespace samebits::detail {

/// The workspace of a sort has room for this many threads.
inline constexpr int kMostSorters = 64;

/// From this length on, the threads share each line. Below it, each takes lines of its own, if
/// there are several.
inline constexpr Index kSharedLine = Index{1} << 16;

/// For this sort, and for that of values.
int lines_sorted_at_once(const Call& call, int threads = kMostSorters);

Workspace prepare_argsort(Call& call, Kernel& kernel);

}  // namespace samebits::detail

#include "runtime/scratch.h"

#include <bit>
#include <vector>

namespace samebits::detail {
namespace {

thread_local std::vector<Buffer> scratch_by_depth;
thread_local std::size_t scratch_depth = 0;

}  // namespace

Scratch::Scratch(Index bytes) {
  if (scratch_by_depth.size() == scratch_depth) scratch_by_depth.emplace_back();
  Buffer& kept = scratch_by_depth[scratch_depth];
  if (kept.address == nullptr || kept.bytes < bytes) {
    kept = {};
    // It then grows seldom, and pages that are never touched cost nothing.
    kept = reserve_host(static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(bytes))));
  }
  region_ = kept.part(0, bytes);
  ++scratch_depth;
}

Scratch::~Scratch() { --scratch_depth; }

}  // namespace samebits::detail

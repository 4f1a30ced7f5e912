#include "backends/gpu/plan/job_list.h"

#include <limits>
#include <utility>

#include "core/buffer.h"

namespace samebits::detail::gpu {

JobList::JobList(int units, std::vector<int> aliases, int scratch_base)
    : units_(units), hazards_(std::move(aliases)), scratch_{scratch_base, 0, 0} {}

void JobList::begin(std::span<const Footprint> footprints, int result_count) {
  // Until so much is in use, no instruction waits for another's scratch.
  constexpr Index kAmpleScratch = Index{32} << 20;
  if (scratch_.end > kAmpleScratch) scratch_.end = 0;
  scratch_.begin = scratch_.end;
  last_reading_ = std::numeric_limits<int>::max();
  wave_ = 0;
  for (int i = 0; const Footprint& footprint : footprints)
    wave_ = std::max(wave_, hazards_.first_wave_for(footprint, i++ < result_count));
}

void JobList::finish(std::span<const Footprint> footprints, int result_count) {
  end_reading();
  for (const Footprint& read : footprints.subspan(result_count))
    hazards_.note(read, false, last_reading_);
  for (const Footprint& written : footprints.first(result_count))
    hazards_.note(written, true, wave_ - 1);
  if (scratch_.end > scratch_.begin) hazards_.note(scratch_, true, wave_ - 1);
}

void JobList::append(Routine routine, Nest nest, Index groups, Index room_bytes) {
  nest.job.routine = routine;
  items_.push_back({std::move(nest), groups, room_bytes, wave_++});
}

Window JobList::take_scratch(DType dtype, Index item, const PerAxis& extent, Index copies) {
  Window window{scratch_.end, scratch_.base, dtype, {}, item};
  for (int axis = 0; axis < kMaxRank; ++axis)
    window.stride[axis] = std::exchange(window.term_stride, window.term_stride * extent[axis]);
  scratch_.end += round_up(copies * window.term_stride, kCacheLine);
  scratch_end_ = std::max(scratch_end_, scratch_.end);
  wave_ = std::max(wave_, hazards_.first_wave_for(scratch_, true));
  return window;
}

}  // namespace samebits::detail::gpu

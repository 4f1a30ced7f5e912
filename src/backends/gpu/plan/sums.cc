#include <algorithm>
#include <cstdlib>
#include <limits>

#include "backends/gpu/plan/cuts.h"

namespace samebits::detail::gpu {
namespace {

constexpr Index kWordBytes = 8;  // Room for a number of any dtype.

// Returns its number of groups.
Index cut_merge(Job& job) {
  const int height_bits = std::min(bits_above(ceil_div(job.terms, kMergedPerThread)), kGroupBits);
  job.width_bits = kGroupBits - height_bits;
  job.span_bits = height_bits + bits_below(kMergedPerThread);
  job.spans = blocks(job.terms, job.span_bits);
  return blocks(job.results, job.width_bits) * job.spans;
}

// Adds a job that leaves a subtree for each span, and then merges until one is left.
void add_tree(JobList& list, Routine routine, Nest nest, Index groups, Index room_bytes) {
  const Window result = nest.windows[0];
  Job& job = nest.job;
  while (job.spans > 1) {
    const Window subtrees = nest.windows[0] =
        list.take_scratch(job.dtype, size_of(job.dtype), job.extent, job.spans);
    list.append(routine, nest, groups, room_bytes);
    list.end_reading();
    nest.windows = {result, subtrees};
    job.terms = job.spans;
    routine = Routine::merge;
    groups = cut_merge(job);
    room_bytes = kGroupSize * kWordBytes;
  }
  list.append(routine, std::move(nest), groups, room_bytes);
}

void add_by_threads(JobList& list, Nest nest) {
  nest.job.spans = ceil_div(nest.job.terms, nest.job.leaf);
  const Index groups = blocks(nest.job.results * nest.job.spans, kGroupBits);
  add_tree(list, Routine::reduce_across, std::move(nest), groups, 0);
}

Index tiles_of(const Nest& nest, Routine routine) {
  const ProductTile tile = tile_of(routine);
  return ceil_div(nest.job.extent[0], tile.lines_a()) *
         ceil_div(nest.job.extent[1], tile.lines_b()) * nest.planes();
}

// The largest tile that is mostly used, if there are enough to go round.
Routine choose_tile(const JobList& list, const Nest& nest) {
  const Job& job = nest.job;
  const Index leaves = ceil_div(job.terms, job.leaf),
              shorter = std::min(job.extent[0], job.extent[1]);
  const auto fills = [&](Routine routine) {
    return 4 * tiles_of(nest, routine) * leaves >= 3 * list.units();
  };
  if (shorter > 64 && job.terms >= 64 && !job.subtracts && fills(Routine::large_product))
    return Routine::large_product;
  if (shorter > 32 && fills(Routine::square_product)) return Routine::square_product;
  if (shorter > 32 || job.extent[0] <= 64) return Routine::small_product;
  return shorter > 16 ? Routine::tall_product : Routine::thin_product;
}

// Neighbouring threads read along the axis that is denser in memory.
FeedSteps feed_of(const Nest& nest, int axis, int lines) {
  const Window& window = nest.windows[1 + axis];
  const int terms = ProductTile::kSlabBytes / static_cast<int>(size_of(window.dtype));
  if (std::abs(window.term_stride) < std::abs(window.stride[axis]))
    return {kGroupSize / terms * window.stride[axis], kGroupSize / terms, true};
  return {kGroupSize / lines * window.term_stride,
          kGroupSize / lines * (lines + ProductTile::kPadding), false};
}

// Short spans share the work out evenly, and long ones leave less to merge. Times are in leaves.
int choose_span_bits(Index tiles, Index leaves, Index at_once) {
  constexpr double kStart = 0.25, kMerge = 0.5;
  int best = 0;
  double least = std::numeric_limits<double>::infinity();
  for (int bits = 0; bits <= std::min(kMostSpanBits, bits_above(leaves)); ++bits) {
    const Index spans = blocks(leaves, bits);
    const auto rounds = static_cast<double>(ceil_div(tiles * spans, at_once));
    const auto length = static_cast<double>(std::min(leaves, Index{1} << bits));
    const double time = (rounds * (length + kStart)) + (spans > 1 ? kMerge : 0);
    if (time > least) continue;
    least = time;
    best = bits;
  }
  return best;
}

}  // namespace

void add_merge(JobList& list, Nest nest) {
  const Index groups = cut_merge(nest.job);
  add_tree(list, Routine::merge, std::move(nest), groups, kGroupSize * kWordBytes);
}

void add_reduction(JobList& list, Nest nest) {
  Job& job = nest.job;
  const Index leaves = ceil_div(job.terms, job.leaf);
  const bool terms_are_dense =
      std::ranges::any_of(std::span(nest.windows).subspan(1),
                          [](const Window& own) { return own.term_stride == size_of(own.dtype); });
  // A thread's way through a whole leaf is long, so it pays only where there are many.
  const bool are_many = job.extent[0] >= kLanes && job.results * leaves >= kLanes * list.units();
  if (job.terms < kLanes || (!terms_are_dense && are_many))
    return add_by_threads(list, std::move(nest));
  constexpr int kFewestBits = bits_below(kGroupSize / kLanes);
  constexpr int kMostBits = kFewestBits + bits_below(kPerThread);
  job.span_bits = std::min(bits_above(leaves), kMostBits);
  const int item_bits = std::clamp(bits_below(job.results * leaves / list.busy_groups()),
                                   std::max(kFewestBits, job.span_bits), kMostBits);
  job.width_bits = item_bits - job.span_bits;
  job.spans = blocks(leaves, job.span_bits);
  job.limit = leaves;
  const Index groups = blocks(job.results, job.width_bits) * job.spans;
  add_tree(list, Routine::reduce_along, std::move(nest), groups,
           (kGroupSize + ((kLanes + 4) << item_bits)) * kWordBytes);
}

// Axis 0 becomes the longer side, or of two like ones that along which the result is dense.
void add_product(JobList& list, Nest nest) {
  Job& job = nest.job;
  if (job.extent[0] * job.extent[1] <= 64 && job.terms <= 32 && !job.subtracts)
    return add_by_threads(list, std::move(nest));
  const bool are_alike = (job.extent[0] > 32) == (job.extent[1] > 32);
  if (are_alike ? nest.windows[0].stride[1] == size_of(job.dtype) : job.extent[1] > job.extent[0]) {
    nest.swap_axes(0, 1);
  } else {
    std::swap(nest.windows[1], nest.windows[2]);
  }
  const Routine routine = choose_tile(list, nest);
  const ProductTile tile = tile_of(routine);
  job.feeds = {feed_of(nest, 0, tile.lines_a()), feed_of(nest, 1, tile.lines_b())};
  const Index along_a = ceil_div(job.extent[0], tile.lines_a());
  for (job.strip = 16; along_a % job.strip != 0;) --job.strip;
  job.strips = along_a / job.strip;

  const Index at_once = routine == Routine::large_product
                            ? list.units() * groups_per_unit(kernel_of(routine, job.dtype))
                            : list.busy_groups();
  const Index tiles = tiles_of(nest, routine), leaves = ceil_div(job.terms, job.leaf);
  job.span_bits = choose_span_bits(tiles, leaves, at_once);
  job.spans = blocks(leaves, job.span_bits);
  const Index groups = tiles * job.spans;
  const Index slabs = ceil_div(job.terms * size_of(job.dtype), ProductTile::kSlabBytes);
  add_tree(list, routine, std::move(nest), groups,
           std::min<Index>(tile.stages, slabs) * tile.stage_bytes());
}

}  // namespace samebits::detail::gpu

#include "backends/gpu/job_list.h"

#include <algorithm>
#include <utility>

#include "core/buffer.h"
#include "core/error.h"
#include "core/order.h"
#include "graph/primitives.h"

namespace samebits::detail::gpu {
namespace {

// Every device has 48 KB for a group, and six such groups fit on one of NVIDIA's multiprocessors.
constexpr Index kSharedBytes = Index{36} << 10;

// The least power of two that is no smaller.
constexpr int bits_above(Index count) { return tree_depth(std::max<Index>(count, 1) - 1); }

constexpr Index blocks(Index extent, int bits) { return ceil_div(extent, Index{1} << bits); }

}  // namespace

JobList::JobList(Geometry geometry, int scratch_base, Index scratch_offset)
    : scratch_end(scratch_offset),
      geometry_(geometry),
      group_bits_(bits_below(geometry.group_size)),
      scratch_base_(scratch_base),
      scratch_offset_(scratch_offset),
      scratch_next_(scratch_offset) {}

void JobList::add(const Instruction& instruction, Nest nest, std::span<const Step> own_steps) {
  scratch_next_ = scratch_offset_;
  switch (primitive(instruction.op).kind) {
    case Kind::map:
      if (is_float(nest.dtype())) return add_map(std::move(nest), instruction, own_steps);
      [[fallthrough]];  // Every step on integers is a copy.
    case Kind::convert:
      return add_patches(Kernel::convert, std::move(nest));
    case Kind::gather:
      return add_patches(Kernel::gather, std::move(nest));
    case Kind::scatter:
      return add_scatter(std::move(nest));
    case Kind::reduce:
      return add_reduction(std::move(nest));
    case Kind::matmul:
      return add_product(std::move(nest));
    case Kind::cholesky:
      return add_cholesky(std::move(nest));
    case Kind::substitute:
      return add_substitution(std::move(nest), instruction.upper);
    case Kind::solve:
      return add_elimination(std::move(nest));
    default:
      ensure(false, "an instruction has a kernel");
  }
}

void JobList::append(Kernel kernel, const Nest& nest, Index groups, Index shared_bytes) {
  jobs.push_back(nest.job);
  jobs.back().first_window = static_cast<int>(windows.size());
  windows.insert(windows.end(), nest.windows.begin(), nest.windows.end());
  launches.push_back({kernel, nest.dtype(), static_cast<int>(shared_bytes), groups});
}

// Room for that many dense copies of the results.
Window JobList::take_scratch(const Nest& nest, Index copies) {
  Window window{scratch_next_, scratch_base_, nest.dtype(), {}, 1};
  for (int axis = 0; axis < kMaxRank; ++axis)
    window.stride[axis] =
        std::exchange(window.term_stride, window.term_stride * nest.job.extent[axis]);
  scratch_next_ += round_up(copies * window.term_stride * size_of(nest.dtype()), kCacheLine);
  scratch_end = std::max(scratch_end, scratch_next_);
  return window;
}

// A thread takes several elements only where there are enough to keep the device busy.
void JobList::add_patches(Kernel kernel, Nest nest, int most_depth_bits) {
  Job& job = nest.job;
  job.depth_bits = std::min({most_depth_bits, bits_below(kPerThread),
                             bits_below((job.results >> group_bits_) / geometry_.busy_groups)});
  job.width_bits = std::min(bits_above(job.extent[0]), group_bits_ + job.depth_bits);
  job.height_bits = group_bits_ + job.depth_bits - job.width_bits;
  append(kernel, nest,
         blocks(job.extent[0], job.width_bits) * blocks(job.extent[1], job.height_bits) *
             nest.planes());
}

void JobList::add_map(Nest nest, const Instruction& instruction, std::span<const Step> own_steps) {
  nest.job.first_step = static_cast<int>(steps.size());
  nest.job.step_count = instruction.step_count;
  std::ranges::copy(map_steps(own_steps, instruction.operand_count), std::back_inserter(steps));
  add_patches(Kernel::map, std::move(nest),
              bits_below(kMostSteps / std::max(1, instruction.temporaries)));
}

void JobList::add_scatter(Nest nest) {
  Job& job = nest.job;
  job.depth_bits = bits_below(
      std::min({job.limit, job.terms, (geometry_.busy_groups << group_bits_) / job.results}));
  append(Kernel::scatter, nest, blocks(job.results << job.depth_bits, group_bits_));
}

void JobList::add_reduction(Nest nest) {
  Job& job = nest.job;
  const Index leaves = ceil_div(job.terms, job.leaf);
  const bool terms_are_dense = std::ranges::any_of(
      std::span(nest.windows).subspan(1), [](const Window& own) { return own.term_stride == 1; });
  if (job.terms < kLanes || (!terms_are_dense && job.extent[0] >= kLanes)) {
    job.spans = leaves;
    const Index groups = blocks(job.results * leaves, group_bits_);
    return add_tree(Kernel::reduce_across, std::move(nest), groups, 0);
  }
  const int item_bits = bits_below(Index{kPerThread} * geometry_.group_size / kLanes);
  job.span_bits = std::min(bits_above(leaves), item_bits);
  job.width_bits = item_bits - job.span_bits;
  job.spans = blocks(leaves, job.span_bits);
  const Index groups = blocks(job.results, job.width_bits) * job.spans;
  add_tree(Kernel::reduce_along, std::move(nest), groups,
           geometry_.group_size + ((kLanes + 1) << item_bits));
}

// Axis 0 becomes the longer side, or of two long ones that along which the result is dense.
void JobList::add_product(Nest nest) {
  constexpr int kWidestBits = 6;
  constexpr int kChainBits = bits_below(kChains);
  Job& job = nest.job;
  const bool both_are_long = std::min(job.extent[0], job.extent[1]) >= kLanes;
  if (both_are_long ? nest.windows[0].stride[1] == 1 : job.extent[1] > job.extent[0]) {
    nest.swap_axes(0, 1);
  } else {
    std::swap(nest.windows[1], nest.windows[2]);
  }
  job.height_bits = std::min(bits_above(blocks(job.extent[1], kChainBits)), group_bits_ / 2);
  job.width_bits = std::min(bits_above(job.extent[0]), group_bits_ - job.height_bits);
  const bool wide = job.height_bits > 0 && job.extent[0] > (Index{2} << job.width_bits);
  if (wide) job.width_bits = std::min(job.width_bits, kWidestBits);
  const int a_bits = job.width_bits + (wide ? kChainBits : 0);
  const int b_bits = job.height_bits + kChainBits;
  const Index per_term = (Index{1} << a_bits) + (Index{1} << b_bits) + 2;
  job.depth_bits = std::min(bits_above(std::min(job.terms, kLeaf)),
                            bits_below(kSharedBytes / size_of(nest.dtype()) / per_term));

  const Index groups =
      blocks(job.extent[0], a_bits) * blocks(job.extent[1], b_bits) * nest.planes();
  const Index leaves = ceil_div(job.terms, job.leaf);
  job.span_bits = std::min(kMostSpanBits, bits_below(groups * leaves / geometry_.busy_groups));
  job.spans = blocks(leaves, job.span_bits);
  const Index shared_items = per_term << job.depth_bits;
  const Index all_groups = groups * job.spans;
  add_tree(wide ? Kernel::wide_matmul : Kernel::narrow_matmul, std::move(nest), all_groups,
           shared_items);
}

// Returns its number of groups.
Index JobList::cut_merge(Job& job) const {
  job.height_bits = std::min(bits_above(ceil_div(job.terms, kMergedPerThread)), group_bits_);
  job.width_bits = group_bits_ - job.height_bits;
  job.span_bits = job.height_bits + bits_below(kMergedPerThread);
  job.spans = blocks(job.terms, job.span_bits);
  return blocks(job.results, job.width_bits) * job.spans;
}

// Adds a job that leaves a subtree for each span, and then merges until one is left.
void JobList::add_tree(Kernel kernel, Nest nest, Index groups, Index shared_items) {
  const Window result = nest.windows[0];
  while (nest.job.spans > 1) {
    const Window subtrees = nest.windows[0] = take_scratch(nest, nest.job.spans);
    append(kernel, nest, groups, shared_items * size_of(nest.dtype()));
    nest.windows = {result, subtrees};
    nest.job.terms = nest.job.spans;
    kernel = Kernel::merge;
    groups = cut_merge(nest.job);
    shared_items = geometry_.group_size;
  }
  append(kernel, nest, groups, shared_items * size_of(nest.dtype()));
}

void JobList::add_merge(Op reduction, Index results, Index count, Window from, Window to) {
  scratch_next_ = scratch_offset_;
  from.stride = to.stride = {1};
  Nest nest{{}, {to, from}};
  nest.job.op = reduction;
  nest.job.extent.fill(1);
  nest.job.extent[0] = nest.job.results = results;
  nest.job.terms = count;
  const Index groups = cut_merge(nest.job);
  add_tree(Kernel::merge, std::move(nest), groups, geometry_.group_size);
}

void JobList::add_cholesky(Nest nest) {
  Job& job = nest.job;
  const Index size = job.extent[0];
  const Index matrices = nest.planes();
  for (; job.first_row < size; job.first_row += kPanel) {
    job.extent[1] = std::min<Index>(kPanel, size - job.first_row);
    job.results = size * job.extent[1] * matrices;
    add_patches(Kernel::cholesky_update, nest, 0);
    append(Kernel::cholesky_panel, nest, matrices);
  }
}

void JobList::add_substitution(Nest nest, bool upper) {
  for (Window& window : std::span(nest.windows).first(upper ? nest.windows.size() : 0)) {
    for (Index& stride : std::span(window.stride).first(2)) {
      window.offset += (nest.job.extent[0] - 1) * stride * size_of(window.dtype);
      stride = -stride;
    }
  }
  append(Kernel::substitute, nest, nest.planes(), size_of(nest.dtype()) * kPanel * (kPanel + 2));
}

void JobList::add_elimination(Nest nest) {
  Nest matrices = nest;
  matrices.job.extent[0] = matrices.job.extent[1];
  nest.windows.push_back(take_scratch(matrices, 1));
  append(Kernel::solve, nest, nest.planes(), geometry_.group_size * size_of(DType::i64));
}

}  // namespace samebits::detail::gpu

#include <utility>

#include "backends/gpu/plan/cuts.h"
#include "backends/running_totals.h"

namespace samebits::detail::gpu {
namespace {

// Sorts the terms of window 1, and returns the window that then has them as `Ranked`.
Window add_sorting(JobList& list, Nest nest) {
  Job& job = nest.job;
  const auto take_room = [&] {
    Window room = list.take_scratch(DType::i64, job.terms * Index{sizeof(Ranked)}, job.extent);
    room.term_stride = sizeof(Ranked);
    return room;
  };
  nest.windows = {take_room(), nest.windows[1]};
  job.width_bits = std::min(bits_above(job.terms), kGroupBits);
  job.spans = blocks(job.terms, job.width_bits);
  list.append(Routine::rank, nest, blocks((job.results * job.spans) << job.width_bits, kGroupBits),
              kGroupSize * sizeof(std::uint64_t));
  if (job.terms > kGroupSize) nest.windows[1] = take_room();
  job.spans = ceil_div(job.terms, kMergedPerThread);
  for (job.leaf = kGroupSize; job.leaf < job.terms; job.leaf *= 2) {
    std::swap(nest.windows[0], nest.windows[1]);
    list.append(Routine::merge_runs, nest, blocks(job.results * job.spans, kGroupBits));
  }
  return nest.windows[0];
}

void add_sort(JobList& list, Nest nest) {
  Job& job = nest.job;
  Window positions = add_sorting(list, nest);
  positions.offset += offsetof(Ranked, position);
  if (job.op == Op::sort) {
    job.limit = job.terms;
    job.pitch = std::exchange(nest.windows[1].term_stride, 0);
    nest.windows.push_back(positions);
  } else {
    nest.windows[1] = positions;
  }
  // The terms become one more axis, and the first if they are dense.
  for (Window& window : nest.windows) window.stride.back() = window.term_stride;
  job.results *= job.extent.back() = job.terms;
  for (int axis = kMaxRank - 1; axis > 0; --axis) nest.swap_axes(axis, axis - 1);
  if (nest.windows[0].stride[0] != size_of(job.dtype)) nest.swap_axes(0, 1);
  const Routine routine = job.op == Op::sort ? Routine::gather : Routine::convert;
  add_elements(list, routine, std::move(nest));
}

// Only a product of floats must be one chain. The others have the order of `cumsum`.
void add_running_totals(JobList& list, Nest nest) {
  Job& job = nest.job;
  for (Window& window : std::span(nest.windows).first(job.upper ? 2 : 0)) {
    window.offset += (job.terms - 1) * window.term_stride;
    window.term_stride = -window.term_stride;
  }
  job.upper = std::abs(nest.windows[0].term_stride) == size_of(job.dtype);
  job.limit = job.op == Op::cumprod && is_float(job.dtype) ? job.terms : kCumsumChain;
  job.op = job.op == Op::cumsum ? Op::scatter
                                : (job.op == Op::cumprod ? Op::scatter_multiply : Op::scatter_max);
  for (job.leaf = 1; job.leaf == 1 || job.leaf < job.terms; job.leaf *= job.limit) {
    job.spans = ceil_div(job.terms, job.leaf * job.limit);
    list.append(Routine::chain, nest, blocks(job.results * job.spans, kGroupBits));
    if (job.leaf > 1)
      list.append(Routine::spread, nest, blocks(job.results * job.terms, kGroupBits));
    if (job.spans == 1) break;
    nest.windows[1] = nest.windows[0];
  }
}

}  // namespace

void add_sequence(JobList& list, Nest nest) {
  const bool sorts = nest.job.op == Op::argsort || nest.job.op == Op::sort;
  (sorts ? add_sort : add_running_totals)(list, std::move(nest));
}

// Terms with one index must be applied in order. Lines that share their indices share a sort.
void add_scatter(JobList& list, Nest nest) {
  constexpr Index kFewTerms = 8;
  const Job& job = nest.job;
  if (job.terms <= kFewTerms || job.results >= list.busy_groups() * kGroupSize)
    return list.append(Routine::scatter, nest, blocks(job.results, kGroupBits));
  Nest indices = nest;
  indices.job.op = Op::scatter;
  for (int axis = 0; axis < kMaxRank; ++axis) {
    if (nest.windows[1].stride[axis] == 0)
      indices.job.results /= std::exchange(indices.job.extent[axis], 1);
  }
  Window& sorted = nest.windows[1] = add_sorting(list, indices);
  for (int axis = 0; axis < kMaxRank; ++axis) {
    if (indices.job.extent[axis] == 1) sorted.stride[axis] = 0;
  }
  list.append(Routine::scatter_runs, nest, blocks(job.results * job.terms, kGroupBits));
}

}  // namespace samebits::detail::gpu

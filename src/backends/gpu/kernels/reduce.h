// Sums, maxima and dots, in the lanes and the tree of core/order.h.
#pragma once

#include "backends/gpu/kernels/task.h"

namespace samebits::detail::gpu {

template <class T>
SAMEBITS_INLINE T join(Op reduction, T left, T right) {
  if constexpr (std::is_floating_point_v<T>) {
    if (reduction == Op::max) return apply<Op::maximum>(left, right, right);
  }
  return left + right;
}

/// The terms of one result.
template <class T>
class Terms {
 public:
  SAMEBITS_DEVICE Terms(const Task& task, Index result)
      : op_(task.job.op),
        a_(task.line<T>(1, result)),
        b_(op_ == Op::dot ? task.line<T>(2, result) : a_) {}

  [[nodiscard]] SAMEBITS_DEVICE T start() const {
    if constexpr (std::is_floating_point_v<T>) {
      if (op_ == Op::max) return scalar::kLaneStart<Op::max, T>;
    }
    return 0;
  }

  [[nodiscard]] SAMEBITS_DEVICE T add(T lane, Index term) const {
    const T a = a_[term];
    if constexpr (std::is_floating_point_v<T>) {
      return op_ == Op::dot ? scalar::accumulate<Op::dot>(lane, a, b_[term]) : join(op_, lane, a);
    } else {
      return lane + (a * b_[term]);
    }
  }

 private:
  Op op_;
  Line<T> a_, b_;
};

template <int kHalf = kLanes / 2, class T>
SAMEBITS_INLINE T join_lanes(Op op, Registers<T, kLanes>& lanes) {
#pragma unroll
  for (int i = 0; i < kHalf; ++i) lanes[i] = join(op, lanes[i], lanes[i + kHalf]);
  if constexpr (kHalf > 1) join_lanes<kHalf / 2>(op, lanes);
  return lanes[0];
}

/// Joins the subtrees of threads that are `pitch` apart. Of 2^`bits` positions, the first `present`
/// have one, and position 0 gets the total. Every thread of the group must call it.
template <class T>
SAMEBITS_INLINE T join_threads(const Task& task, T own, int position, Index present, int bits,
                               int pitch) {
  T* const slot = task.group.shared<T>() + task.group.thread();
  *slot = own;
  for (int step = 1; step < (1 << bits); step *= 2) {
    task.group.barrier();
    if ((position & ((2 * step) - 1)) == 0 && position + step < present)
      *slot = own = join(task.job.op, own, slot[Index{step} * pitch]);
  }
  return own;
}

/// A group has one span of each of 2^`width_bits` results. `kLanes` threads fill the lanes of each
/// leaf, and then one thread joins them.
template <class T>
SAMEBITS_INLINE void reduce_along(const Task& task) {
  const Job& job = task.job;
  const int thread = task.group.thread();
  const int items = 1 << (job.width_bits + job.span_bits);
  Index block = task.group.number();
  const Index span = take_digit(block, job.spans);
  const auto result_of = [&](int item) {
    return (block << job.width_bits) + (item >> job.span_bits);
  };
  const auto lanes_of = [&](int item) {  // Padded, so that a column spreads over the banks.
    return task.group.shared<T>() + task.group.size() + (item * (kLanes + 1));
  };

  for (int item = thread / kLanes; item < items && result_of(item) < job.results;
       item += task.group.size() / kLanes) {
    const Terms<T> terms(task, result_of(item));
    const Index begin = ((span << job.span_bits) + low_bits(item, job.span_bits)) * job.leaf;
    const Index end = std::min(job.terms, begin + job.leaf);
    T lane = terms.start();
#pragma unroll 8
    for (Index term = begin + (thread % kLanes); term < end; term += kLanes)
      lane = terms.add(lane, term);
    lanes_of(item)[thread % kLanes] = lane;
  }
  task.group.barrier();

  const bool has_leaf = thread < items && result_of(thread) < job.results;
  T total = 0;
  if (has_leaf) {
    Registers<T, kLanes> lanes;
#pragma unroll
    for (int i = 0; i < kLanes; ++i) lanes[i] = lanes_of(thread)[i];
    total = join_lanes(job.op, lanes);
  }
  const int position = low_bits(thread, job.span_bits);
  const Index present = ceil_div(job.terms, job.leaf) - (span << job.span_bits);
  total = join_threads(task, total, position, has_leaf ? present : 0, job.span_bits, 1);
  if (has_leaf && position == 0) task.line<T>(0, result_of(thread))[span] = total;
}

/// Each span is one leaf.
template <class T>
SAMEBITS_INLINE void reduce_across(const Task& task) {
  const Job& job = task.job;
  Index leaf = task.thread();
  const Index result = take_digit(leaf, job.results);
  if (leaf >= job.spans) return;
  const Terms<T> terms(task, result);
  Registers<T, kLanes> lanes;
#pragma unroll
  for (T& lane : lanes) lane = terms.start();
  const Index end = std::min(job.terms, (leaf + 1) * job.leaf);
  for (Index first = leaf * job.leaf; first < end; first += kLanes) {
#pragma unroll
    for (int i = 0; i < kLanes; ++i) {
      if (first + i < end) lanes[i] = terms.add(lanes[i], first + i);
    }
  }
  task.line<T>(0, result)[leaf] = join_lanes(job.op, lanes);
}

/// The terms are subtrees. A group has 2^`width_bits` results, each with 2^`height_bits` threads.
template <class T>
SAMEBITS_INLINE void merge(const Task& task) {
  const Job& job = task.job;
  Index block = task.group.number();
  const Index span = take_digit(block, job.spans);
  const Index result = (block << job.width_bits) + low_bits(task.group.thread(), job.width_bits);
  const int position = task.group.thread() >> job.width_bits;
  const Index in_span = result < job.results ? job.terms - (span << job.span_bits) : 0;
  const Index own = in_span - (Index{position} * kMergedPerThread);
  Registers<T, kMergedPerThread> totals = {};
  if (own > 0) {
    const Line<T> subtrees = task.line<T>(1, result);
#pragma unroll
    for (int i = 0; i < kMergedPerThread; ++i) {
      if (i < own) totals[i] = subtrees[job.terms - own + i];
    }
#pragma unroll
    for (int step = 1; step < kMergedPerThread; step *= 2) {
#pragma unroll
      for (int i = 0; i + step < kMergedPerThread; i += 2 * step) {
        if (i + step < own) totals[i] = join(job.op, totals[i], totals[i + step]);
      }
    }
  }
  const T total = join_threads(task, totals[0], position, ceil_div(in_span, kMergedPerThread),
                               job.height_bits, 1 << job.width_bits);
  if (own > 0 && position == 0) task.line<T>(0, result)[span] = total;
}

}  // namespace samebits::detail::gpu

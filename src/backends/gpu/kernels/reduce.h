// Sums, maxima and dots, in the lanes and the tree of core/order.h.
#pragma once

#include <utility>

#include "backends/gpu/kernels/task.h"

namespace samebits::detail::gpu {

/// A job's rule for joining terms.
template <class T>
struct Reduction {
  Op op;
  DType dtype;

  [[nodiscard]] SAMEBITS_FORCED T start() const {
    if (op != Op::max) return 0;
    if constexpr (std::is_floating_point_v<T>) {
      return scalar::kLaneStart<Op::max, T>;
    } else {
      return is_unsigned(dtype) ? 0 : std::numeric_limits<T>::min();
    }
  }

  [[nodiscard]] SAMEBITS_FORCED T join(T left, T right) const {
    return op == Op::max ? joined(Op::scatter_max, dtype, left, right)
                         : with_term<Op::sum>(left, right);
  }

  [[nodiscard]] SAMEBITS_FORCED T add_product(T lane, T a, T b) const {
    if constexpr (std::is_floating_point_v<T>) {
      return scalar::fma(a, b, lane);
    } else {
      return with_term<Op::sum>(lane, with_term<Op::cumprod>(a, b));
    }
  }
};

/// Lanes whose numbers are equal modulo this are joined first.
inline constexpr int kQuarters = 4;

/// A thread reads so many terms before it waits for the first.
template <class T>
inline constexpr int kReadAtOnce = std::is_floating_point_v<T> ? kLanes / kQuarters : 1;

template <int kCount, class T>
SAMEBITS_FORCED T join_halves(const Reduction<T>& rule, Registers<T, kCount>& lanes) {
#pragma unroll
  for (int half = kCount / 2; half > 0; half /= 2) {
#pragma unroll
    for (int i = 0; i < kCount / 2; ++i) {
      if (i < half) lanes[i] = rule.join(lanes[i], lanes[i + half]);
    }
  }
  return lanes[0];
}

/// The terms of one result.
template <class T>
struct Terms {
  Reduction<T> rule;
  bool are_products;
  Line<T> a, b;

  static SAMEBITS_FORCED Terms of(const Task& task, Index result) {
    const bool are_products = task.job.op >= Op::dot;
    const Line<T> a = task.line<T>(1, result);
    return {
        {task.job.op, task.job.dtype}, are_products, a, are_products ? task.line<T>(2, result) : a};
  }

  /// Takes some terms from `first` on, `step` apart, into these totals in turn.
  template <int kTotals>
  SAMEBITS_FORCED void take(Index first, Index end, int step, Registers<T, kTotals>& into) const {
    constexpr int kCount = kReadAtOnce<T>;
    const auto left = static_cast<int>(std::min<Index>(end - first, Index{kCount} * step));
    const auto for_each = [&](const auto& visit) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        if (i * step < left) visit(i);
      }
    };
    Registers<T, kCount> x = {}, y = {};
    for_each([&](int i) { x[i] = a[first + (Index{i} * step)]; });
    if (are_products) {
      for_each([&](int i) { y[i] = b[first + (Index{i} * step)]; });
      for_each([&](int i) { into[i % kTotals] = rule.add_product(into[i % kTotals], x[i], y[i]); });
    } else if (rule.op == Op::sum) {
      for_each([&](int i) { into[i % kTotals] = with_term<Op::sum>(into[i % kTotals], x[i]); });
    } else {
      for_each([&](int i) { into[i % kTotals] = rule.join(into[i % kTotals], x[i]); });
    }
  }

  [[nodiscard]] SAMEBITS_FORCED T chain(Index first, Index end, int step) const {
    Registers<T, 1> total = {rule.start()};
#pragma unroll 1
    for (; first < end; first += Index{kReadAtOnce<T>} * step) take(first, end, step, total);
    return total[0];
  }

  /// One thread's way through a leaf, a quarter of the lanes at a time.
  [[nodiscard]] SAMEBITS_FORCED T in_lanes(Index begin, Index end) const {
    T even = 0, odd = 0;
#pragma unroll 1
    for (int quarter = 0; quarter < kQuarters; ++quarter) {
      Registers<T, kLanes / kQuarters> lanes;
#pragma unroll
      for (T& lane : lanes) lane = rule.start();
#pragma unroll 1
      for (Index first = begin + quarter; first < end; first += kLanes)
        take(first, end, kQuarters, lanes);
      const T own = join_halves<kLanes / kQuarters>(rule, lanes);
      even = std::exchange(odd, quarter < 2 ? own : rule.join(even, own));
    }
    return rule.join(even, odd);
  }
};

/// Joins the subtrees of threads that are `pitch` apart. Of 2^`bits` positions, the first `present`
/// have one, and position 0 gets the total. Every thread of the group must call it.
template <class T>
SAMEBITS_FORCED T join_threads(const Task& task, T own, int position, Index present, int bits,
                               int pitch) {
  const Reduction<T> rule{task.job.op, task.job.dtype};
  T* const slot = task.room<T>() + task.group.thread();
  *slot = own;
#pragma unroll 1
  for (int step = 1; step < (1 << bits); step *= 2) {
    task.group.barrier();
    if ((position & ((2 * step) - 1)) == 0 && position + step < present)
      *slot = own = rule.join(own, slot[Index{step} * pitch]);
  }
  return own;
}

/// A group has one span of each of 2^`width_bits` results. `kLanes` threads fill the lanes of each
/// leaf, four join eight of them each, and then one joins those.
template <class T>
SAMEBITS_FORCED void reduce_along(const Task& task) {
  constexpr int kPitch = kLanes + kQuarters;
  const Job& job = task.job;
  const Reduction<T> rule{job.op, job.dtype};
  const int thread = task.group.thread();
  const int items = 1 << (job.width_bits + job.span_bits);
  Index block = task.number;
  const Index span = take_digit(block, job.spans);
  const auto result_of = [&](int item) {
    return (block << job.width_bits) + (item >> job.span_bits);
  };
  const auto exists = [&](int item) { return item < items && result_of(item) < job.results; };
  const auto lanes_of = [&](int item) { return task.room<T>() + kGroupSize + (item * kPitch); };

#pragma unroll 1
  for (int item = thread / kLanes; exists(item); item += kGroupSize / kLanes) {
    const Index begin = ((span << job.span_bits) + low_bits(item, job.span_bits)) * job.leaf;
    lanes_of(item)[thread % kLanes] =
        Terms<T>::of(task, result_of(item))
            .chain(begin + (thread % kLanes), std::min(job.terms, begin + job.leaf), kLanes);
  }
  task.group.barrier();
  if (exists(thread / kQuarters)) {
    T* const own = lanes_of(thread / kQuarters) + (thread % kQuarters);
    Registers<T, kLanes / kQuarters> lanes;
#pragma unroll
    for (int i = 0; i < kLanes / kQuarters; ++i) lanes[i] = own[Index{i} * kQuarters];
    *own = join_halves<kLanes / kQuarters>(rule, lanes);
  }
  task.group.barrier();
  Registers<T, kQuarters> quarters = {};
#pragma unroll
  for (int i = 0; i < kQuarters; ++i) {
    if (exists(thread)) quarters[i] = lanes_of(thread)[i];
  }
  const int position = low_bits(thread, job.span_bits);
  const Index present = exists(thread) ? job.limit - (span << job.span_bits) : 0;
  const T total = join_threads(task, join_halves<kQuarters>(rule, quarters), position, present,
                               job.span_bits, 1);
  if (exists(thread) && position == 0) task.line<T>(0, result_of(thread)).put(span, total);
}

/// Each span is one leaf. It also serves products of tiny matrices, whose leaves are one chain.
template <class T>
SAMEBITS_FORCED void reduce_across(const Task& task) {
  const Job& job = task.job;
  Index leaf = task.thread();
  const Index result = take_digit(leaf, job.results);
  if (leaf >= job.spans) return;
  const auto terms = Terms<T>::of(task, result);
  const Index begin = leaf * job.leaf, end = std::min(job.terms, begin + job.leaf);
  const bool is_chain = std::is_integral_v<T> || job.op == Op::matmul;  // Integers take any order.
  task.line<T>(0, result).put(leaf,
                              is_chain ? terms.chain(begin, end, 1) : terms.in_lanes(begin, end));
}

/// The terms are subtrees. A group has 2^`width_bits` results, which share its threads.
template <class T>
SAMEBITS_FORCED void merge(const Task& task) {
  const Job& job = task.job;
  const Reduction<T> rule{job.op, job.dtype};
  Index block = task.number;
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
        if (i + step < own) totals[i] = rule.join(totals[i], totals[i + step]);
      }
    }
  }
  const T total = join_threads(task, totals[0], position, ceil_div(in_span, kMergedPerThread),
                               kGroupBits - job.width_bits, 1 << job.width_bits);
  if (own > 0 && position == 0) task.line<T>(0, result).put(span, total);
}

}  // namespace samebits::detail::gpu

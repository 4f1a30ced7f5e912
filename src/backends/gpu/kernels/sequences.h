// Running totals, and a stable merge sort.
#pragma once

#include "backends/gpu/kernels/crew.h"
#include "backends/gpu/kernels/moves.h"

namespace samebits::detail::gpu {

/// The terms lie in parts of `leaf`. A thread makes running totals of the ends of `limit` parts,
/// from window 1 into window 0.
template <class T>
SAMEBITS_FORCED void chain(const Task& task) {
  constexpr int kAhead = 8;
  const Job& job = task.job;
  Index whole = task.thread();
  const Index line = take_digit(whole, job.results);
  if (whole >= job.spans) return;
  const Line<T> to = task.line<T>(0, line);
  const Line<T> from = task.line<T>(1, line);
  const Index part = job.leaf, first = (whole * job.limit * part) + part - 1;
  const Index end = std::min(job.terms, first + (job.limit * part));
  T total = 0;
#pragma unroll 1
  for (Index at = first; at < end; at += kAhead * part) {
    Registers<T, kAhead> terms = {};
#pragma unroll
    for (int i = 0; i < kAhead; ++i) {
      if (at + (i * part) < end) terms[i] = from[at + (i * part)];
    }
#pragma unroll
    for (int i = 0; i < kAhead; ++i) {
      total = at + i == first ? terms[i] : joined(job.op, job.dtype, total, terms[i]);
      if (at + (i * part) < end) to.put(at + (i * part), total);
    }
  }
}

/// Then each of a part's other elements takes in the end of the part before.
template <class T>
SAMEBITS_FORCED void spread(const Task& task) {
  const Job& job = task.job;
  const bool goes_along = job.upper;
  Index slow = task.thread();
  const Index fast = take_digit(slow, goes_along ? job.terms : job.results);
  const Index at = goes_along ? fast : slow, line = goes_along ? slow : fast;
  const Index start = at & -job.leaf;
  if (at >= job.terms || line >= job.results || at == start + job.leaf - 1 ||
      (start & ((job.leaf * job.limit) - 1)) == 0)
    return;
  const Line<T> x = task.line<T>(0, line);
  x.put(at, joined(job.op, job.dtype, x[start - 1], x[at]));
}

/// Keys rise as their numbers do. Those of a scatter are its indices, with the dropped ones last.
SAMEBITS_FORCED std::uint64_t key_of(const Job& job, Word word, DType dtype) {
  constexpr std::uint64_t kSign = std::uint64_t{1} << 63U;
  if (job.op == Op::scatter) return indexed_offset(word, job.limit, 1);
  auto key = static_cast<std::uint64_t>(word) ^ (is_unsigned(dtype) ? 0 : kSign);
  if (is_float(dtype)) {
    const double x = float_in(word, dtype);
    const auto size = std::bit_cast<std::uint64_t>(scalar::abs(x));
    key = std::isnan(x) ? ~std::uint64_t{0} : (x < 0 ? kSign - size : kSign + size);
  }
  return job.upper ? ~key : key;
}

/// Sorts runs of 2^`width_bits`: an element counts those that come before it.
SAMEBITS_FORCED void rank(const Task& task) {
  const Job& job = task.job;
  const Crew crew(task);
  const int member = crew.member;
  Index line = crew.number;
  const Index first = take_digit(line, job.spans) << job.width_bits;
  const auto count = static_cast<int>(
      line < job.results ? std::min(Index{1} << job.width_bits, job.terms - first) : 0);
  auto* const keys = crew.cells<std::uint64_t>(task);
  if (member < count) {
    const Line<Word> from = task.line<Word>(1, line);
    keys[member] = key_of(job, from[first + member], from.dtype);
  }
  task.group.barrier();
  if (member >= count) return;
  const std::uint64_t own = keys[member];
  int before = 0;
  for (int other = 0; other < count; ++other)
    before += static_cast<int>(other < member ? keys[other] <= own : keys[other] < own);
  reinterpret_cast<Ranked*>(task.element(task.window(0), 0, line))[first + before] = {
      own, first + member};
}

/// Joins pairs of sorted runs of `leaf`. A thread finds by bisection where its results come from.
SAMEBITS_FORCED void merge_runs(const Task& task) {
  const Job& job = task.job;
  Index line = task.thread();
  const Index first = take_digit(line, job.spans) * kMergedPerThread;
  if (line >= job.results) return;
  auto* const to = reinterpret_cast<Ranked*>(task.element(task.window(0), 0, line));
  const auto* const from = reinterpret_cast<const Ranked*>(task.element(task.window(1), 0, line));
  const Index start = first & -(2 * job.leaf);
  const Index middle = std::min(job.terms, start + job.leaf);
  const Index end = std::min(job.terms, middle + job.leaf);
  // Before these results, the left run has given up to `left`, and the right up to `both - left`.
  const Index both = first + middle;
  Index left = std::max(start, both - end);
  for (Index most = std::min(middle, first); left < most;) {
    const Index guess = (left + most) / 2;
    if (from[guess].key <= from[both - 1 - guess].key) {
      left = guess + 1;
    } else {
      most = guess;
    }
  }
  Index right = both - left;
  for (Index at = first; at < std::min(end, first + kMergedPerThread); ++at) {
    const bool takes_left = right == end || (left < middle && from[left].key <= from[right].key);
    to[at] = from[takes_left ? left++ : right++];
  }
}

}  // namespace samebits::detail::gpu

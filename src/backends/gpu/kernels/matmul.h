// The matrix product: blocks of both operands in shared memory, and FMA chains in registers.
#pragma once

#include "backends/gpu/kernels/task.h"

namespace samebits::detail::gpu {

/// A group's 2^`bits` lines of one factor, and their copy in shared memory.
template <class T>
class Factor {
 public:
  SAMEBITS_DEVICE Factor(const Task& task, int axis, Index block, Index matrix, int bits, T* shared)
      : shared_(shared), bits_(bits), lines_(task.job.extent[axis] - (block << bits)) {
    const Window& window = task.window(1 + axis);
    from_ = {task.element<T>(window, 2, matrix) + ((block << bits) * window.stride[axis]),
             window.stride[axis], window.term_stride};
  }

  /// Lines are padded, so that one line's terms spread over the banks.
  SAMEBITS_DEVICE T& operator()(int line, int term) const {
    return shared_[(term << bits_) + term + line];
  }

  /// Neighbouring threads read along the axis that is denser in memory. Each has several reads
  /// under way before it waits for the first.
  SAMEBITS_DEVICE void fetch(const Group& group, Index first_term, int terms,
                             int depth_bits) const {
    constexpr int kAtOnce = 8;
    const bool along_terms = from_.column_stride < from_.row_stride;
    const auto line_of = [&](int n) { return along_terms ? n >> depth_bits : low_bits(n, bits_); };
    const auto term_of = [&](int n) { return along_terms ? low_bits(n, depth_bits) : n >> bits_; };
    const int count = 1 << (bits_ + depth_bits);
    for (int first = group.thread(); first < count; first += kAtOnce * group.size()) {
      Registers<T, kAtOnce> values;
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        const int n = first + (i * group.size());
        const bool exists = n < count && line_of(n) < lines_ && term_of(n) < terms;
        values[i] = exists ? from_(line_of(n), first_term + term_of(n)) : 0;
      }
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        if (const int n = first + (i * group.size()); n < count)
          (*this)(line_of(n), term_of(n)) = values[i];
      }
    }
  }

 private:
  T* shared_;
  int bits_;
  Index lines_;
  Plane<T> from_;
};

/// Window 1 varies along axis 0, and window 2 along axis 1. A group's threads stand 2^`width_bits`
/// by 2^`height_bits`, each with `kWidth` by `kChains` results, and take 2^`depth_bits` terms at a
/// time. Where the results are few, the spare threads only fetch.
template <class T, int kWidth>
SAMEBITS_INLINE void matmul(const Task& task) {
  constexpr int kResults = kWidth * kChains;
  constexpr int kWidthBits = tree_depth(kWidth - 1);
  constexpr int kChainBits = tree_depth(kChains - 1);
  const Job& job = task.job;
  const Group& group = task.group;
  const int x = low_bits(group.thread(), job.width_bits);
  const int y = group.thread() >> job.width_bits;
  const int width = 1 << job.width_bits;
  const int height = 1 << job.height_bits;
  const int depth = 1 << job.depth_bits;
  const int a_bits = job.width_bits + kWidthBits;
  const int b_bits = job.height_bits + kChainBits;

  Index matrix = group.number();
  const Index a_block = take_digit(matrix, blocks_of(job.extent[0], a_bits));
  const Index b_block = take_digit(matrix, blocks_of(job.extent[1], b_bits));
  const Index span = take_digit(matrix, job.spans);
  const Factor<T> a(task, 0, a_block, matrix, a_bits, group.shared<T>());
  const Factor<T> b(task, 1, b_block, matrix, b_bits, &a(0, depth));

  const Index begin = (span << job.span_bits) * job.leaf;
  const Index end = std::min(job.terms, begin + (job.leaf << job.span_bits));
  const Index leaves = ceil_div(end - begin, job.leaf);
  Registers<Registers<T, kResults>, kMostSpanBits> stack;
  Registers<T, kResults> chains;
  for (Index leaf = 0; leaf < leaves; ++leaf) {
#pragma unroll
    for (T& chain : chains) chain = 0;
    const Index leaf_end = std::min(end, begin + ((leaf + 1) * job.leaf));
    for (Index first = begin + (leaf * job.leaf); first < leaf_end; first += depth) {
      const auto terms = static_cast<int>(std::min<Index>(depth, leaf_end - first));
      group.barrier();
      a.fetch(group, first, terms, job.depth_bits);
      b.fetch(group, first, terms, job.depth_bits);
      group.barrier();
      const int own_terms = y < height ? terms : 0;
#pragma unroll 4
      for (int term = 0; term < own_terms; ++term) {
#pragma unroll
        for (int i = 0; i < kResults; ++i) {
          chains[i] = scalar::fma(a(x + (i % kWidth * width), term),
                                  b(y + (i / kWidth * height), term), chains[i]);
        }
      }
    }
    int slot = tree_slot(leaf);
    for (int left = tree_merges(leaf, leaves); left > 0; --left) {
      --slot;
#pragma unroll
      for (int i = 0; i < kResults; ++i) chains[i] = stack[slot][i] + chains[i];
    }
    if (leaf + 1 == leaves) break;
#pragma unroll
    for (int i = 0; i < kResults; ++i) stack[slot][i] = chains[i];
  }

  Plane<T> to = task.plane<T>(0, matrix);
  to.first += span * task.window(0).term_stride;
#pragma unroll
  for (int i = 0; i < kResults; ++i) {
    const Index column = (a_block << a_bits) + x + (Index{i % kWidth} * width);
    const Index row = (b_block << b_bits) + y + (Index{i / kWidth} * height);
    if (y < height && column < job.extent[0] && row < job.extent[1]) to(row, column) = chains[i];
  }
}

}  // namespace samebits::detail::gpu

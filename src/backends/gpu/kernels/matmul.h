// The matrix product. Slabs of both factors pass through shared memory, and each result's chain of
// FMAs stays in a register.
#pragma once

#include "backends/gpu/kernels/task.h"

namespace samebits::detail::gpu {

template <class T>
inline constexpr int kSlabTerms = ProductTile::kSlabBytes / sizeof(T);

/// A thread's part in bringing `kLines` lines of one factor to shared memory, where they lie side
/// by side.
template <class T, int kLines, int kAxis>
class Feed {
 public:
  static constexpr int kPitch = kLines + ProductTile::kPadding;

  SAMEBITS_FORCED Feed(const Task& task, Index matrix, Index first_line, Index first_term) {
    const Window& window = task.window(1 + kAxis);
    const Index line_stride = window.stride[kAxis], term_stride = window.term_stride;
    const auto lines =
        static_cast<int>(std::min<Index>(kLines, task.job.extent[kAxis] - first_line));
    const int thread = task.group.thread();
    const bool along_terms = task.job.feeds[kAxis].along_terms;
    const int line = along_terms ? thread / kTerms : thread % kLines;
    const int term = along_terms ? thread % kTerms : thread / kLines;
    next_ = task.element(window, 2, matrix) + ((first_line + line) * line_stride) +
            ((first_term + term) * term_stride);
    place_ = (term * kPitch) + line;
    constexpr int kLineStep = kGroupSize / kTerms;
    count_ = along_terms ? (lines - line + kLineStep - 1) / kLineStep : kEach;
    if (line >= lines || term >= kTerms) count_ = 0;
  }

  SAMEBITS_FORCED void fetch(const Task& task, T* slab) {
    const FeedSteps steps = task.job.feeds[kAxis];
    const std::byte* from = next_;
    T* to = slab + place_;
#pragma unroll
    for (int i = 0; i < kEach; ++i, from += steps.in_memory, to += steps.in_slab) {
      if (i < count_) task.group.fetch(to, from);
    }
    next_ += kTerms * task.window(1 + kAxis).term_stride;
  }

  /// A last slab of fewer terms is filled up with `zero`.
  SAMEBITS_FORCED void fetch_last(const Task& task, T* slab, int terms, T zero) const {
    const FeedSteps steps = task.job.feeds[kAxis];
#pragma unroll 1
    for (int i = 0; i < count_; ++i) {
      const int place = place_ + (i * steps.in_slab);
      if (place < terms * kPitch) {
        task.group.fetch(slab + place, next_ + (i * steps.in_memory));
      } else {
        slab[place] = zero;
      }
    }
  }

  SAMEBITS_FORCED void negate(const Task& task, T* slab) const {
#pragma unroll 1
    for (int i = 0; i < count_; ++i) {
      T& own = slab[place_ + (i * task.job.feeds[kAxis].in_slab)];
      own = -own;
    }
  }

 private:
  static constexpr int kTerms = kSlabTerms<T>;
  static constexpr int kEach = std::max(1, kLines* kTerms / kGroupSize);

  const std::byte* next_;
  int place_, count_;
};

/// A thread's results. Its lines of each factor come in packs, which take turns with those of the
/// other threads of its warp. For f64 that is also how tensor cores hold their results.
template <class T, Routine kRoutine>
class Chains {
 public:
  static constexpr int kOwnA = tile_of(kRoutine).own_a, kOwnB = tile_of(kRoutine).own_b;
  static constexpr int kLinesA = tile_of(kRoutine).lines_a(), kLinesB = tile_of(kRoutine).lines_b();
  static constexpr int kPitchA = Feed<T, kLinesA, 0>::kPitch, kPitchB = Feed<T, kLinesB, 1>::kPitch;
  using PackA = Pack<T, std::min(int{kOwnA}, int{Pack<T>::kSize})>;
  using PackB = Pack<T, std::min(int{kOwnB}, int{Pack<T>::kSize})>;
  static constexpr int kTermsInStep = 4;

  SAMEBITS_FORCED explicit Chains(int thread) : lane_(thread % 32) {
    constexpr int kWarps = tile_of(kRoutine).warps_along_a;
    warp_a_ = thread / 32 % kWarps * 8 * kOwnA;
    warp_b_ = thread / 32 / kWarps * 4 * kOwnB;
  }

  [[nodiscard]] SAMEBITS_FORCED int line_a(int i) const {
    return warp_a_ + (((i / PackA::kSize * 8) + (lane_ / 4)) * PackA::kSize) + (i % PackA::kSize);
  }
  [[nodiscard]] SAMEBITS_FORCED int line_b(int j) const {
    return warp_b_ + (((j / PackB::kSize * 4) + (lane_ % 4)) * PackB::kSize) + (j % PackB::kSize);
  }

  /// Calls `visit(chain, its number)` on each.
  template <class Visit>
  SAMEBITS_FORCED void each(const Visit& visit) {
#pragma unroll
    for (int n = 0; n < kOwnA * kOwnB; ++n) visit(at(n % kOwnA, n / kOwnA), n);
  }

  SAMEBITS_FORCED T& at(int i, int j) { return packs_[j][i / PackA::kSize].at[i % PackA::kSize]; }
  SAMEBITS_FORCED PackA& pack(int i, int j) { return packs_[j][i / PackA::kSize]; }

  /// Takes in the next terms, from those rows of the two slabs.
  template <class Shim>
  SAMEBITS_FORCED void step(const Shim& group, const T* a, const T* b) {
    if constexpr (std::is_same_v<T, double> && Shim::kHasTensorCores) {
      Registers<PackA, kOwnA / 2> x;
      read(x, a + (lane_ % 4 * kPitchA), [&](int i) { return line_a(i); });
#pragma unroll
      for (int j = 0; j < kOwnB; j += 2) {
        const T y = b[(lane_ % 4 * kPitchB) + warp_b_ + (4 * j) + (lane_ / 4)];
#pragma unroll
        for (int i = 0; i < kOwnA; i += 2) {
          group.multiply_add(at(i, j), at(i, j + 1), at(i + 1, j), at(i + 1, j + 1), x[i / 2].at[0],
                             x[i / 2].at[1], y);
        }
      }
    } else {
#pragma unroll
      for (int term = 0; term < kTermsInStep; ++term) {
        Registers<PackA, kOwnA / PackA::kSize> x;
        Registers<PackB, kOwnB / PackB::kSize> y;
        read(x, a + (term * kPitchA), [&](int i) { return line_a(i); });
        read(y, b + (term * kPitchB), [&](int j) { return line_b(j); });
        each([&](T& chain, int n) {
          const int i = n % kOwnA, j = n / kOwnA;
          chain = scalar::fma(x[i / PackA::kSize].at[i % PackA::kSize],
                              y[j / PackB::kSize].at[j % PackB::kSize], chain);
        });
      }
    }
  }

 private:
  template <class P, int kCount, class LineOf>
  static SAMEBITS_FORCED void read(Registers<P, kCount>& to, const T* row, const LineOf& line_of) {
#pragma unroll
    for (int n = 0; n < kCount; ++n)
      to[n] = *reinterpret_cast<const P*>(row + line_of(n * P::kSize));
  }

  int lane_, warp_a_, warp_b_;
  Registers<Registers<PackA, kOwnA / PackA::kSize>, kOwnB> packs_;
};

/// The part of the result that a group has. Groups go by strips of `strip` tiles, so that those
/// which run together read the same lines.
template <class T, Routine kRoutine>
struct ProductPart {
  using Own = Chains<T, kRoutine>;

  SAMEBITS_FORCED explicit ProductPart(const Task& task) : matrix(task.number) {
    const Job& job = task.job;
    const Index within = take_digit(matrix, job.strip);
    first_b = take_digit(matrix, ceil_div(job.extent[1], Own::kLinesB)) * Own::kLinesB;
    first_a = ((take_digit(matrix, job.strips) * job.strip) + within) * Own::kLinesA;
    span = take_digit(matrix, job.spans);
  }

  /// Calls `move(own, in the result)` on each whole pack or single result that exists.
  template <class Move>
  SAMEBITS_FORCED void with_results(const Task& task, Own& chains, const Move& move) const {
    using P = typename Own::PackA;
    const Window& window = task.window(0);
    const Index stride_a = window.stride[0], stride_b = window.stride[1];
    std::byte* const corner = task.element(window, 2, matrix) + (span * window.term_stride) +
                              (first_a * stride_a) + (first_b * stride_b);
    const auto lines_a =
        static_cast<int>(std::min<Index>(Own::kLinesA, task.job.extent[0] - first_a));
    const auto lines_b =
        static_cast<int>(std::min<Index>(Own::kLinesB, task.job.extent[1] - first_b));
    const bool has_packs = stride_a == sizeof(T) && is_aligned_for<P>(corner) &&
                           stride_b % Index{sizeof(P)} == 0 && lines_a % P::kSize == 0;
    const auto for_every = [&](int step, const auto& visit) {
#pragma unroll
      for (int n = 0; n < Own::kOwnA * Own::kOwnB; n += step) {
        const int i = n % Own::kOwnA, j = n / Own::kOwnA;
        if (chains.line_a(i) < lines_a && chains.line_b(j) < lines_b)
          visit(i, j, corner + (chains.line_a(i) * stride_a) + (chains.line_b(j) * stride_b));
      }
    };
    if (has_packs) {
      for_every(P::kSize, [&](int i, int j, std::byte* at) {
        move(chains.pack(i, j), *reinterpret_cast<P*>(at));
      });
    } else {
      for_every(1, [&](int i, int j, std::byte* at) {
        move(chains.at(i, j), *reinterpret_cast<T*>(at));
      });
    }
  }

  Index matrix, first_a, first_b, span;
};

/// Window 1 varies along axis 0, and window 2 along axis 1.
template <class T, Routine kRoutine>
SAMEBITS_FORCED void matmul(const Task& task) {
  using Own = Chains<T, kRoutine>;
  constexpr int kTerms = kSlabTerms<T>, kStages = tile_of(kRoutine).stages;
  constexpr int kSecond = kTerms * Own::kPitchA, kStage = kSecond + (kTerms * Own::kPitchB);
  constexpr bool kIsLarge = kRoutine == Routine::large_product;
  const Job& job = task.job;
  const Group& group = task.group;
  const bool subtracts = !kIsLarge && job.subtracts;
  const ProductPart<T, kRoutine> part(task);
  const Index begin = (part.span << job.span_bits) * job.leaf;
  const Index terms = std::min(job.terms - begin, job.leaf << job.span_bits);
  const auto slabs = static_cast<int>(ceil_div(terms, kTerms));
  const auto slabs_in_leaf = static_cast<int>(std::min<Index>(slabs, job.leaf / kTerms));
  const auto last_terms = static_cast<int>(terms - (Index{slabs - 1} * kTerms));
  Feed<T, Own::kLinesA, 0> a(task, part.matrix, part.first_a, begin);
  Feed<T, Own::kLinesB, 1> b(task, part.matrix, part.first_b, begin);
  T* const room = task.room<T>();

  // The product of -0 and +0 leaves any chain as it is, even one of -0.
  const int whole_slabs = last_terms == kTerms ? slabs : slabs - 1;
  const auto fetch = [&](int slab, int stage, bool is_whole) {
    T* const to = room + (stage * kStage);
    if (is_whole || slab < whole_slabs) {
      a.fetch(task, to);
      b.fetch(task, to + kSecond);
    } else if (slab < slabs) {
      a.fetch_last(task, to, last_terms, subtracts ? T{0} : -T{0});
      b.fetch_last(task, to + kSecond, last_terms, 0);
    }
    group.end_fetches();
  };
#pragma unroll 1
  for (int slab = 0; slab < kStages - 1; ++slab) fetch(slab, slab, false);

  Own chains(group.thread());
  Registers<Registers<typename Own::PackA, Own::kOwnA * Own::kOwnB / Own::PackA::kSize>,
            kMostSpanBits>
      stack;
  const auto in_stack = [&](int slot, int n) -> T& {
    return stack[slot][n / Own::PackA::kSize].at[n % Own::PackA::kSize];
  };
  int slab = 0, stage = 0, spare = kStages - 1;
  const auto take_slabs = [&]<bool kIsEarly>(int end, std::bool_constant<kIsEarly> /*is_early*/) {
#pragma unroll 1
    for (; slab < end; ++slab) {
      T* const now = room + (stage * kStage);
      group.template await_fetches<kStages - 2>();
      if (subtracts) a.negate(task, now);
      group.barrier();
      fetch(slab + kStages - 1, spare, kIsEarly);
      const int present = kIsLarge || slab + 1 < slabs ? kTerms : last_terms;
#pragma unroll
      for (int term = 0; term < kTerms; term += Own::kTermsInStep) {
        if (term < present)
          chains.step(group, now + (term * Own::kPitchA), now + kSecond + (term * Own::kPitchB));
      }
      spare = stage;
      stage = stage + 1 == kStages ? 0 : stage + 1;
    }
  };
#pragma unroll 1
  for (int leaf = 0;; ++leaf) {
    chains.each([](T& chain, int /*n*/) { chain = 0; });
    if (subtracts) part.with_results(task, chains, [](auto& own, const auto& held) { own = held; });
    const int end = std::min(slabs, slab + slabs_in_leaf);
    // Until the last slab is near, a large product's loop has nothing to ask.
    if constexpr (kIsLarge) take_slabs(std::min(end, whole_slabs - kStages + 1), std::true_type());
    take_slabs(end, std::false_type());
    int slot = tree_slot(leaf);
#pragma unroll 1
    for (int left = tree_merges(leaf, slab == slabs ? leaf + 1 : 0); left > 0; --left) {
      --slot;
      chains.each([&](T& chain, int n) { chain = in_stack(slot, n) + chain; });
    }
    if (slab == slabs) break;
    chains.each([&](T& chain, int n) { in_stack(slot, n) = chain; });
  }
  ProductPart<T, kRoutine>(task).with_results(task, chains,
                                              [](const auto& own, auto& held) { held = own; });
}

}  // namespace samebits::detail::gpu

// Fused maps. A thread first asks for all its operands, and then interprets the steps.
#pragma once

#include "backends/gpu/kernels/place.h"

namespace samebits::detail::gpu {

/// Any element-wise primitive. It is out of line, so that the elementary functions are there once.
template <class T, int... kOps>
[[gnu::noinline]] SAMEBITS_DEVICE T apply_any(Op op, T a, T b, T c,
                                              std::integer_sequence<int, kOps...> /*ops*/) {
  T result = a;
  (void)((op == Op{kOps} && (result = apply<Op{kOps}>(a, b, c), true)) || ...);
  return result;
}

[[gnu::noinline]] SAMEBITS_INLINE Word apply_to_words(Op op, DType dtype, Word a, Word b, Word c) {
  return with_real_type(dtype, [&]<class Own>(Own) -> Word {
    if constexpr (std::is_integral_v<Own>) {
      using T = ByteIfBool<Own>;
      return static_cast<Word>(
          evaluate_integers(op, static_cast<T>(a), static_cast<T>(b), static_cast<T>(c)));
    }
    return a;
  });
}

/// Does a step, which is one of these. `read(k)` gives its further operands.
template <Op... kOps, class T, class Read>
SAMEBITS_FORCED void apply_in_line(OpList<kOps...> /*ops*/, Op op, Pack<T>& a, const Read& read) {
  const auto apply_to_all = [&]<Op kOp>(std::integral_constant<Op, kOp> /*op*/) {
    constexpr int kArity = primitive(kOp).arity;
    const Pack<T> b = kArity > 1 ? read(1) : a, c = kArity > 2 ? read(2) : a;
#pragma unroll
    for (int e = 0; e < a.kSize; ++e) a.at[e] = apply<kOp>(a.at[e], b.at[e], c.at[e]);
    return true;
  };
  (void)((op == kOps && apply_to_all(std::integral_constant<Op, kOps>())) || ...);
}

template <class T>
SAMEBITS_FORCED Pack<T> apply_to_pack(Op op, DType dtype, Pack<T> a, Pack<T> b, Pack<T> c) {
#pragma unroll
  for (int e = 0; e < a.kSize; ++e) {
    if constexpr (std::is_same_v<T, Word>) {
      a.at[e] = apply_to_words(op, dtype, a.at[e], b.at[e], c.at[e]);
    } else {
      a.at[e] = apply_any(op, a.at[e], b.at[e], c.at[e],
                          std::make_integer_sequence<int, kFloatOpCount>());
    }
  }
  return a;
}

/// Elements that do not exist repeat the last one, so that no step meets garbage.
template <class T>
SAMEBITS_FORCED void fetch_pack(const Task& task, Pack<T>& to, const std::byte* from,
                                const Window& window, int count) {
  const Index stride = window.stride[0];
  if constexpr (std::is_floating_point_v<T>) {
    if (stride == sizeof(T) && count == to.kSize && is_aligned_for<Pack<T>>(from))
      return task.group.fetch(&to, from);
  }
#pragma unroll
  for (int e = 0; e < to.kSize; ++e) {
    if constexpr (std::is_floating_point_v<T>) {
      task.group.fetch(&to.at[e], from);
    } else {
      to.at[e] = load<T>(from, window.dtype);
    }
    if (e + 1 < count) from += stride;
  }
}

template <class T>
SAMEBITS_FORCED void store_pack(std::byte* to, const Window& window, int count,
                                const Pack<T>& pack) {
  const Index stride = window.stride[0];
  if (std::is_floating_point_v<T> && stride == sizeof(T) && count == pack.kSize &&
      is_aligned_for<Pack<T>>(to)) {
    *reinterpret_cast<Pack<T>*>(to) = pack;
    return;
  }
#pragma unroll
  for (int e = 0; e < pack.kSize; ++e) {
    if (e < count) store(to + (e * stride), window.dtype, pack.at[e]);
  }
}

/// A group has 2^`depth_bits` turns of 2^`width_bits` vectors.
template <class T, bool kIsCommon>
SAMEBITS_FORCED void map(const Task& task) {
  const Job& job = task.job;
  const auto* const steps =
      reinterpret_cast<const MapStep*>(task.group.shared() + job.first_step_byte);
  auto* const slots = task.room<Pack<T>>();
  const int thread = task.group.thread();
  const int common = job.common_slots, fetches = job.fetch_count, step_count = job.step_count;
  const int width = 1 << job.width_bits;
  const int vectors = thread < width ? width << job.depth_bits : 0;
  const Index first = Index{task.number} << (job.width_bits + job.depth_bits);

  if (thread < common) {
    const Window& window = task.window(steps[thread].window);
    fetch_pack(task, slots[thread], task.element(window, 0, 0), window, 1);
  }
#pragma unroll 1
  for (int own = thread; own < vectors; own += width) {
    const Place place(job, first + own, Pack<T>::kSize);
#pragma unroll 1
    for (int number = common; number < fetches && place.count > 0; ++number) {
      const MapStep step = steps[number];
      const Window& window = task.window(step.window);
      fetch_pack(task, slots[step.target + own], place.in(task, window), window, place.count);
    }
  }
  task.group.end_fetches();
  task.group.template await_fetches<0>();
  task.group.barrier();

#pragma unroll 1
  for (int own = thread; own < vectors; own += width) {
    const Place place(job, first + own, Pack<T>::kSize);
    if (place.count == 0) continue;
    Pack<T> a = {};
#pragma unroll 1
    for (int number = fetches; number < step_count; ++number) {
      const auto step = steps[number];
      const auto read = [&](int k) {
        const int slot = step.sources[k];
        return slots[slot < common ? slot : slot + own];
      };
      const auto read_any = [&](int k) { return step.sources[k] == MapStep::kNone ? a : read(k); };
      a = read_any(0);
      if constexpr (kIsCommon) {
        apply_in_line(CommonOps(), step.op, a, read);
      } else {
        a = apply_to_pack(step.op, job.dtype, a, read_any(1), read_any(2));
      }
      if (step.target != MapStep::kNone) slots[step.target + own] = a;
      if (step.window == MapStep::kNone) continue;
      const Window& window = task.window(step.window);
      store_pack(place.in(task, window), window, place.count, a);
    }
  }
}

}  // namespace samebits::detail::gpu

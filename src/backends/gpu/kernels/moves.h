// Conversions, gathers and scatters.
#pragma once

#include "backends/gpu/kernels/place.h"

namespace samebits::detail::gpu {

/// The bits of a number in another dtype.
template <class From>
SAMEBITS_FORCED Word word_of(From number, DType dtype) {
  return with_real_type(dtype, [&]<class To>(To) {
    return static_cast<Word>(std::bit_cast<BitsOf<To>>(convert_number<To>(number)));
  });
}

/// Of the bits of an f64 or an f32.
SAMEBITS_FORCED double float_in(Word word, DType dtype) {
  return dtype == DType::f64 ? std::bit_cast<double>(word)
                             : std::bit_cast<float>(static_cast<std::uint32_t>(word));
}

/// Every number is exact in one of three wide types, so it is rounded only once.
SAMEBITS_FORCED void convert(const Task& task) {
  const Window& to = task.window(0);
  const Window& from = task.window(1);
  for_own_elements(task, [&](const Place& place) {
    Word word = load_word(place.in(task, from), from.dtype);
    if (task.job.op == Op::bitcast || from.dtype == to.dtype) {
      // The bits stay.
    } else if (is_float(from.dtype)) {
      word = word_of(float_in(word, from.dtype), to.dtype);
    } else {
      word = from.dtype == DType::u64 ? word_of(static_cast<std::uint64_t>(word), to.dtype)
                                      : word_of(word, to.dtype);
    }
    store_word(place.in(task, to), to.dtype, word);
  });
}

/// `number` has the bits of the fill value.
SAMEBITS_FORCED void gather(const Task& task) {
  const Job& job = task.job;
  for_own_elements(task, [&](const Place& place) {
    const Index index =
        indexed_offset(load<Word>(place.in(task, task.window(2)), DType::i64), job.limit, 1);
    const std::byte* const line = place.in(task, task.window(1));
    store_word(place.in(task, task.window(0)), job.dtype,
               index < 0 ? std::bit_cast<Word>(job.number)
                         : load_word(line + (index * job.pitch), job.dtype));
  });
}

template <class T>
SAMEBITS_FORCED Line<T> places_of_line(const Task& task, Index line) {
  return {task.element(task.window(0), 0, line), task.job.pitch, task.job.dtype};
}

template <class T>
SAMEBITS_FORCED void scatter(const Task& task) {
  const Job& job = task.job;
  if (task.thread() >= job.results) return;
  const Line<T> to = places_of_line<T>(task, task.thread());
  const Line<Word> indices = task.line<Word>(1, task.thread());
  const Line<T> terms = task.line<T>(2, task.thread());
#pragma unroll 1
  for (Index term = 0; term < job.terms; ++term) {
    const Index index = indexed_offset(indices[term], job.limit, 1);
    if (index >= 0) to.put(index, joined(job.op, job.dtype, to[index], terms[term]));
  }
}

/// Window 1 has the indices in sorted order. The thread at the start of a run of equal ones takes
/// all its terms, and reads several ahead.
template <class T>
SAMEBITS_FORCED void scatter_runs(const Task& task) {
  constexpr int kAhead = 8;
  const Job& job = task.job;
  Index at = task.thread();
  const Index line = take_digit(at, job.results);
  if (at >= job.terms) return;
  const auto* const sorted = reinterpret_cast<const Ranked*>(task.element(task.window(1), 0, line));
  const std::uint64_t key = sorted[at].key;
  const auto index = static_cast<Index>(key);
  if (index < 0 || (at > 0 && sorted[at - 1].key == key)) return;
  const Line<T> to = places_of_line<T>(task, line);
  const Line<T> terms = task.line<T>(2, line);
  T total = to[index];
  for (int count = kAhead; count == kAhead; at += kAhead) {
    Registers<Ranked, kAhead> next;
    Registers<T, kAhead> values = {};
    count = 0;
#pragma unroll
    for (int i = 0; i < kAhead; ++i) next[i] = sorted[std::min(at + i, job.terms - 1)];
#pragma unroll
    for (int i = 0; i < kAhead; ++i) {
      if (at + i >= job.terms || next[i].key != key) continue;
      values[i] = terms[next[i].position];
      ++count;
    }
#pragma unroll
    for (int i = 0; i < kAhead; ++i) {
      if (i < count) total = joined(job.op, job.dtype, total, values[i]);
    }
  }
  to.put(index, total);
}

}  // namespace samebits::detail::gpu

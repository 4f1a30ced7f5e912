// Copies between strided memory and vectors.

/// to[i] = from[i * stride].
template <class T>
inline void gather(const T* from, Index stride, Index count, T* to) {
  Index i = 0;
  const Index whole = count & -kWidth<T>;
  if (stride == 1) {
    for (; i < whole; i += kWidth<T>) store(load(from + i), to + i);
  } else if (stride == 0) {
    for (const auto same = splat<Vector<T>>(*from); i < whole; i += kWidth<T>) store(same, to + i);
  }
#pragma GCC unroll 4
  for (; i < count; ++i) to[i] = from[i * stride];
}

/// The compiler's own vector, which it can shuffle on any processor.
template <class T, int kCount>
struct Lanes {
  // NOLINTNEXTLINE(modernize-use-using)
  typedef T Type __attribute__((vector_size(kCount * sizeof(T))));
  Type all;
};

/// In each four lanes, picks from those of `a`, which are 0 to 3, and of `b`, which are 4 to 7.
template <int... kPicks, class L, int... kLanes>
[[gnu::always_inline]] inline L pick(const L& a, const L& b,
                                     std::integer_sequence<int, kLanes...> /*lanes*/) {
  constexpr std::array kOf = {((kPicks % 4) + (kPicks / 4 * sizeof...(kLanes)))...};
  return {__builtin_shufflevector(a.all, b.all, ((kLanes / 4 * 4) + kOf[kLanes % 4])...)};
}

/// Four numbers from each of some places, `step` apart.
template <int kCount, class T>
[[gnu::always_inline]] inline Lanes<T, kCount> load_fours(const T*& from, Index step) {
  if constexpr (kCount == 4) {
    Lanes<T, 4> four;
    std::memcpy(&four.all, from, sizeof four);
    asm("" : "+r"(from));  // Otherwise g++ keeps the address of every row, in memory.
    from += step;
    return four;
  } else {
    const auto lower = load_fours<kCount / 2>(from, step);
    return join<Lanes<T, kCount>>(lower, load_fours<kCount / 2>(from, step));
  }
}

/// to[j * to_line + i] = from[j + i * stride], for four lines of `kRows`, a multiple of four.
template <int kRows, class T>
[[gnu::always_inline]] inline void transpose_four(const T* from, Index stride, void* to,
                                                  Index to_line) {
  constexpr auto kEach = std::make_integer_sequence<int, kRows>();
  std::array places = {from, from + stride, from + (2 * stride), from + (3 * stride)};
  const auto a = load_fours<kRows>(places[0], 4 * stride);
  const auto b = load_fours<kRows>(places[1], 4 * stride);
  const auto c = load_fours<kRows>(places[2], 4 * stride);
  const auto d = load_fours<kRows>(places[3], 4 * stride);
  // The columns that one instruction can interleave.
  constexpr int kApart = sizeof(T) == 8 ? 2 : 1;
  const auto first_ab = pick<0, 4, kApart, 4 + kApart>(a, b, kEach);
  const auto first_cd = pick<0, 4, kApart, 4 + kApart>(c, d, kEach);
  const auto last_ab = pick<3 - kApart, 7 - kApart, 3, 7>(a, b, kEach);
  const auto last_cd = pick<3 - kApart, 7 - kApart, 3, 7>(c, d, kEach);
  const auto put = [&](Index line, const Lanes<T, kRows>& column) __attribute__((always_inline)) {
    std::memcpy(static_cast<T*>(to) + (line * to_line), &column.all, sizeof column);
  };
  put(0, pick<0, 1, 4, 5>(first_ab, first_cd, kEach));
  put(kApart, pick<2, 3, 6, 7>(first_ab, first_cd, kEach));
  put(3 - kApart, pick<0, 1, 4, 5>(last_ab, last_cd, kEach));
  put(3, pick<2, 3, 6, 7>(last_ab, last_cd, kEach));
}

/// to[line * to_line + i] = from[line * from_line + i * stride]. Where that is a transposition, it
/// moves squares. The last of a line may overlap the one before it.
template <class T>
inline void gather_lines(const T* from, Index from_line, Index stride, Index lines, Index count,
                         T* to, Index to_line) {
  Index line = 0;
  for (; from_line == 1 && stride > 1 && count >= 4 && line + 4 <= lines; line += 4) {
    for (Index i = 0;; i = std::min(i + 4, count - 4)) {
      transpose_four<4>(from + line + (i * stride), stride, to + (line * to_line) + i, to_line);
      if (i == count - 4) break;
    }
  }
  for (; line < lines; ++line)
    gather(from + (line * from_line), stride, count, to + (line * to_line));
}

/// Closes the gaps between lines of whole vectors, which hide them from the processor's prefetcher.
template <class T>
inline void copy_lines(const T* from, Index from_line, Index lines, Index count, T* to) {
  constexpr Index kLinesAhead = 16;
  for (Index line = 0; line < lines; ++line, from += from_line, to += count) {
    for (Index i = 0; i < count; i += kWidth<T>) {
      __builtin_prefetch(from + (kLinesAhead * from_line) + i);
      __builtin_prefetch(to + (kLinesAhead * count) + i);
      store(load(from + i), to + i);
    }
  }
}

/// to[i * stride] = from[i].
template <class T>
inline void scatter(const T* from, Index count, T* to, Index stride) {
  if (stride == 1) return gather(from, 1, count, to);
#pragma GCC unroll 4
  for (Index i = 0; i < count; ++i) to[i * stride] = from[i];
}

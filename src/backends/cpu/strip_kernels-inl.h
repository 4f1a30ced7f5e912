// The innermost loops of a large product. A few rows of A stay in the first-level cache, and meet
// one packed panel of B after another.

/// The results that registers hold. Vectors come from the second-level cache, so there are few.
inline constexpr int kTileRows = kRegisters == 16 ? 6 : 8, kTileVectors = kRegisters == 16 ? 2 : 3;
template <class T>
inline constexpr Index kTileColumns = kTileVectors * kWidth<T>;

/// Steps are in elements.
template <class T>
struct Strip {
  const T* a;
  Index a_row, a_term;
  const T* b;
  Index b_panel;
  Index terms, panels;
  /// The tree's stack. Its slot 0 is `bottom`, and the others follow one another in `stack`.
  T *bottom, *stack;
  Index bottom_row, stack_row, slot_size;
  int slot, merges;  ///< The sums belong to this slot, and are added to so many below it.
  bool resume;       ///< They start from what it holds.
  /// The next strip of A. Each panel fetches one of its lines, of `terms` elements.
  const T* ahead;
  Index ahead_line, ahead_lines;
};

/// Calls `visit(sum, place)` on each vector of a tile that lies in memory at `first`.
template <int kRows, int kVectors, class T, class Visit>
[[gnu::always_inline]] inline void visit_tile(Vector<T>* sums, T* first, Index row_step,
                                              const Visit& visit) {
#pragma GCC unroll 8
  for (Index r = 0; r < kRows; ++r, first += row_step) {
    asm("" : "+r"(first));  // Otherwise g++ keeps the address of every vector, in memory.
#pragma GCC unroll 4
    for (Index v = 0; v < kVectors; ++v) visit(sums[(r * kVectors) + v], first + (v * kWidth<T>));
  }
}

/// In bytes. They are hidden from g++, which would work them out again for each term.
template <int kRows>
struct RowOffsets {
  std::array<Index, kRows> of{};

  [[gnu::always_inline]] explicit RowOffsets(Index step) {
#pragma GCC unroll 8
    for (int r = 1; r < kRows; ++r) {
      Index offset = r * step;  // NOLINT(misc-const-correctness): the next line claims to write it.
      asm("" : "+r"(offset));
      of[r] = offset;
    }
  }
};

/// One term of a tile.
template <int kRows, int kVectors, class T>
[[gnu::always_inline]] inline void add_outer_product(Vector<T>* sums, const T* a,
                                                     const RowOffsets<kRows>& rows, const T* b) {
  Registers<Vector<T>, kVectors> line;
#pragma GCC unroll 4
  for (Index v = 0; v < kVectors; ++v) line[v] = load(b + (v * kWidth<T>));
#pragma GCC unroll 8
  for (Index r = 0; r < kRows; ++r) {
    const auto factor = splat<Vector<T>>(
        *reinterpret_cast<const T*>(reinterpret_cast<const std::byte*>(a) + rows.of[r]));
#pragma GCC unroll 4
    for (Index v = 0; v < kVectors; ++v)
      sums[(r * kVectors) + v] = fma(factor, line[v], sums[(r * kVectors) + v]);
  }
}

template <class T, int kRows, int kVectors>
void strip_kernel(const Strip<T>& strip) {
  using V = Vector<T>;
  constexpr Index kLine = kCacheLine / sizeof(T), kStep = kTileColumns<T>;
  constexpr Index kUnrolled = 2;  // With four, g++ keeps some of the sums in memory.
  constexpr Index kTermsAhead = 8;
  const Index a_term = strip.a_term;
  for (Index panel = 0; panel < strip.panels; ++panel) {
    const Index column = panel * kStep;
    const auto in_slot = [&](int slot, Index row, Index first) __attribute__((always_inline)) {
      const Index step = slot == 0 ? strip.bottom_row : strip.stack_row;
      T* const base = slot == 0 ? strip.bottom : strip.stack + ((slot - 1) * strip.slot_size);
      return std::pair(base + (row * step) + first, step);
    };
    Registers<V, kRows * kVectors> sums;
    if (strip.resume) {
      const auto [from, step] = in_slot(strip.slot, 0, column);
      visit_tile<kRows, kVectors>(sums, from, step, [](V& sum, T* at) { sum = load(at); });
    } else {
#pragma GCC unroll 32
      for (V& sum : sums) sum = splat<V>(0);
    }
    // The next tile's results.
    const bool is_last = panel + 1 == strip.panels;
    for (int slot = strip.slot - strip.merges, end = slot + std::max(1, strip.merges); slot < end;
         ++slot) {
      const auto [next, step] = in_slot(slot, is_last ? kRows : 0, is_last ? 0 : column + kStep);
      for (Index r = 0; r < kRows; ++r) {
        for (Index j = 0; j < kStep; j += kLine)
          __builtin_prefetch(next + (r * step) + std::min(j + kLine, kStep) - 1, 0, 2);
      }
    }
    const RowOffsets<kRows> rows(strip.a_row * Index{sizeof(T)});
    const T* a = strip.a;
    const T* b = strip.b + (panel * strip.b_panel);
    const T* ahead = panel < strip.ahead_lines ? strip.ahead + (panel * strip.ahead_line) : b;
    const T* const end = b + (strip.terms * kStep);
    for (const T* const whole = b + (strip.terms / kUnrolled * kUnrolled * kStep); b != whole;
         b += kUnrolled * kStep, ahead += kUnrolled) {
      __builtin_prefetch(ahead, 0, 2);
#pragma GCC unroll 4
      for (Index k = 0; k < kUnrolled; ++k, a += a_term) {
        asm("" : "+r"(a));  // Otherwise g++ keeps an offset for each row of each term.
#pragma GCC unroll 4
        for (Index j = round_up(k * kStep, kLine); j < (k + 1) * kStep; j += kLine)
          __builtin_prefetch(b + (kTermsAhead * kStep) + j);
        add_outer_product<kRows, kVectors>(sums, a, rows, b + (k * kStep));
      }
    }
#pragma GCC unroll 1
    for (; b != end; a += a_term, b += kStep) add_outer_product<kRows, kVectors>(sums, a, rows, b);
    for (int merge = 1; merge <= strip.merges; ++merge) {
      const auto [from, step] = in_slot(strip.slot - merge, 0, column);
      visit_tile<kRows, kVectors>(sums, from, step, [](V& sum, T* at) { sum = load(at) + sum; });
    }
    const auto [to, step] = in_slot(strip.slot - strip.merges, 0, column);
    visit_tile<kRows, kVectors>(sums, to, step, [](V& sum, T* at) { store(sum, at); });
  }
}

template <class T, int... kShapes>
constexpr auto strip_table(std::integer_sequence<int, kShapes...> /*shapes*/) {
  return std::array{&strip_kernel<T, (kShapes % kTileRows) + 1, (kShapes / kTileRows) + 1>...};
}

template <class T>
void run_strip(const Strip<T>& strip, Index rows, Index vectors) {
  static constexpr auto kTable =
      strip_table<T>(std::make_integer_sequence<int, kTileRows * kTileVectors>());
  kTable[((vectors - 1) * kTileRows) + rows - 1](strip);
}

// The innermost loops of the matrix product: a block of C = A B is held in registers while the
// terms of one leaf go by.

/// Strides are in elements.
template <class T>
struct Block {
  const T* a;
  Index a_row, a_term;
  const T* b;
  Index b_term;
  T* c;
  Index c_row;
  Index terms;
  /// Where the last vector of columns starts, in B and in C. It may overlap the one before it, and
  /// then both compute the same bits for the columns that they share.
  Index b_last, c_last;
  bool resume;    ///< The chains go on from what C holds.
  int merges;     ///< `c` is a slot of the tree's stack: add the sums to this many slots below it.
  Index repeats;  ///< Blocks to do, one below the other.
  Index panels;   ///< And how many such stacks, side by side in B and C.
  /// Fetched into the cache bit by bit, so that memory works while the FMAs do.
  const std::byte* ahead;
  Index ahead_step;
};

/// The elements in a slot of the stack.
template <class T>
inline constexpr Index kSlotSize = kRegisters * kWidth<T>;

/// `kRows` rows of `kVectors` vectors.
template <class T, int kRows, int kVectors>
struct Rectangle {
  using V = Vector<T>;
  static constexpr int kCount = kRows * kVectors;
  static constexpr int kHeight = kRows;
  static constexpr Index kColumns = kVectors * kWidth<T>;

  [[gnu::always_inline]] static Index place(const Block<T>& block, int i) {
    const int v = i % kVectors;
    return (i / kVectors * block.c_row) + (v + 1 == kVectors ? block.c_last : v * kWidth<T>);
  }

  // The shorter side stays in registers while the longer one goes by.
  [[gnu::always_inline]] static void add_term(V* sums, const Block<T>& block, const T* a,
                                              const T* b, Index repeat) {
    // B's rows may be far apart, which hides the next panel from the processor's own prefetcher.
    __builtin_prefetch(b + kColumns + (repeat * (kCacheLine / sizeof(T))));
#pragma GCC unroll 32
    for (int i = 0; i < kCount; ++i) {
      const int r = kRows < kVectors ? i % kRows : i / kVectors;
      const int v = kRows < kVectors ? i / kRows : i % kVectors;
      V& sum = sums[(r * kVectors) + v];
      sum = fma(splat<V>(a[r * block.a_row]),
                load(b + (v + 1 == kVectors ? block.b_last : v * kWidth<T>)), sum);
    }
  }
};

/// As many rows as a vector has lanes, of `kVectors` vectors and `kExtra` more columns. Each of
/// those is one vector down the rows, so no lane is idle. In C they follow the rest.
template <class T, int kVectors, int kExtra>
struct Ragged {
  using V = Vector<T>;
  static constexpr int kHeight = kWidth<T>;
  static constexpr Index kColumns = (kVectors * kWidth<T>)+kExtra;
  static constexpr int kCount = (kHeight * kVectors) + kExtra;

  [[gnu::always_inline]] static Index place(const Block<T>& /*block*/, int i) {
    return i * kWidth<T>;
  }

  template <int kRow = 0>
  [[gnu::always_inline]] static V add_rows(V* sums, const T* a, Index a_row, const T* b, V column) {
    const V factor = splat<V>(a[kRow * a_row]);
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) {
      sums[(kRow * kVectors) + v] =
          fma(factor, load(b + (v * kWidth<T>)), sums[(kRow * kVectors) + v]);
    }
    column = kRow == 0 ? factor : splice<kRow>(column, factor);
    if constexpr (kRow + 1 < kHeight) return add_rows<kRow + 1>(sums, a, a_row, b, column);
    return column;
  }

  [[gnu::always_inline]] static void add_term(V* sums, const Block<T>& block, const T* a,
                                              const T* b, Index /*repeat*/) {
    const V column = add_rows(sums, a, block.a_row, b, splat<V>(0));
#pragma GCC unroll 8
    for (int e = 0; e < kExtra; ++e) {
      V& sum = sums[(kHeight * kVectors) + e];
      sum = fma(column, splat<V>(b[(kVectors * kWidth<T>)+e]), sum);
    }
  }
};

template <class T, class Form>
void micro_kernel(Block<T>& arguments) {
  using V = Vector<T>;
  const Block<T> block = arguments;  // A copy, which no store to C can change.
  const std::byte* ahead = block.ahead;
  const Index end = block.panels * Form::kColumns;
  for (Index repeat = 0, column = 0; column < end;) {
    const T* a = block.a + (repeat * Form::kHeight * block.a_row);
    const T* b = block.b + column;
    T* c = block.c + (repeat * Form::kHeight * block.c_row) + column;
    Registers<V, Form::kCount> sums;
#pragma GCC unroll 32
    for (int i = 0; i < Form::kCount; ++i) {
      sums[i] = block.resume ? load(c + Form::place(block, i)) : splat<V>(0);
    }
    for (Index pairs = block.terms / 2; pairs > 0; --pairs) {
      __builtin_prefetch(ahead, 0, 2);
      ahead += block.ahead_step;
#pragma GCC unroll 2
      for (int i = 0; i < 2; ++i, a += block.a_term, b += block.b_term) {
        Form::add_term(sums, block, a, b, repeat);
      }
    }
    if (block.terms % 2 == 1) Form::add_term(sums, block, a, b, repeat);
    for (int left = block.merges; left > 0; --left) {
      c -= kSlotSize<T>;
#pragma GCC unroll 32
      for (int i = 0; i < Form::kCount; ++i) sums[i] = load(c + Form::place(block, i)) + sums[i];
    }
#pragma GCC unroll 32
    for (int i = 0; i < Form::kCount; ++i) store(sums[i], c + Form::place(block, i));
    if (++repeat == block.repeats) {
      repeat = 0;
      column += Form::kColumns;
    }
  }
  arguments.ahead = ahead;
}

template <class T>
using MicroKernel = void (*)(Block<T>&);

// Shapes that the plan never asks for have no kernel.
template <class T, int kRows, int kVectors>
constexpr MicroKernel<T> rectangle_or_null() {
  if constexpr (kRows <= block_rows_for(kVectors, kRegisters)) {
    return micro_kernel<T, Rectangle<T, kRows, kVectors>>;
  }
  return nullptr;
}

template <class T, int kVectors, int kExtra>
constexpr MicroKernel<T> ragged_or_null() {
  if constexpr (has_ragged_kernel(kVectors, kExtra, kWidth<T>, kRegisters)) {
    return micro_kernel<T, Ragged<T, kVectors, kExtra>>;
  }
  return nullptr;
}

template <class T, int... kShapes>
constexpr auto rectangle_table(std::integer_sequence<int, kShapes...> /*shapes*/) {
  return std::array{
      rectangle_or_null<T, (kShapes % kMostBlockRows) + 1, (kShapes / kMostBlockRows) + 1>()...};
}

template <class T>
MicroKernel<T> rectangle_kernel(Index rows, Index vectors) {
  static constexpr auto kTable =
      rectangle_table<T>(std::make_integer_sequence<int, kMostBlockRows * kMostBlockVectors>());
  return kTable[((vectors - 1) * kMostBlockRows) + rows - 1];
}

template <class T>
MicroKernel<T> ragged_kernel(Index vectors, Index extra) {
  static constexpr std::array kTable = {ragged_or_null<T, 1, 1>(), ragged_or_null<T, 1, 2>(),
                                        ragged_or_null<T, 2, 1>(), ragged_or_null<T, 2, 2>()};
  return kTable[((vectors - 1) * 2) + extra - 1];
}

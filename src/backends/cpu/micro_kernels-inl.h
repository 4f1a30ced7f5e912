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
  bool resume;  ///< The chains go on from what C holds.
  /// The sums are added to this many slots of the tree's stack, from `top` down, before they are
  /// stored. In a slot, each block's vectors follow one another.
  int merges;
  const T* top;
  Index slot_size;
  Index repeats;  ///< Blocks to do, one below the other.
  Index panels;   ///< And how many such stacks, side by side in B and C.
  /// Fetched into the cache bit by bit, so that memory works while the FMAs do.
  const std::byte* ahead;
  Index ahead_step;        ///< Bytes for each term.
  Index b_ahead, c_ahead;  ///< From the part of each that is in use to one that is fetched.
};

/// Room for any block.
template <class T>
inline constexpr Index kSlotSize = kRegisters * kWidth<T>;

/// `kRows` rows of `kVectors` vectors.
template <class T, int kRows, int kVectors>
struct Rectangle {
  using V = Vector<T>;
  static constexpr int kCount = kRows * kVectors;
  static constexpr int kHeight = kRows;
  static constexpr Index kColumns = kVectors * kWidth<T>;
  static constexpr int kTerms = 4;

  [[gnu::always_inline]] static Index place(const Block<T>& block, int i) {
    const int v = i % kVectors;
    return (i / kVectors * block.c_row) + (v + 1 == kVectors ? block.c_last : v * kWidth<T>);
  }

  // The shorter side stays in registers while the longer one goes by.
  [[gnu::always_inline]] static void add_term(V* sums, const Block<T>& block, const T* a,
                                              const T* b, Index repeat) {
    // B's rows may be far apart, which hides the next panel from the processor's own prefetcher.
    __builtin_prefetch(b + block.b_ahead + (repeat * (kCacheLine / sizeof(T))));
#pragma GCC unroll 32
    for (int i = 0; i < kCount; ++i) {
      const int r = kRows < kVectors ? i % kRows : i / kVectors;
      const int v = kRows < kVectors ? i / kRows : i % kVectors;
      V& sum = sums[(r * kVectors) + v];
      sum = fma(splat<V>(a[r * block.a_row]),
                load(b + (v + 1 == kVectors ? block.b_last : v * kWidth<T>)), sum);
    }
  }

  [[gnu::always_inline]] static void add_terms(V* sums, const Block<T>& block, const T*& a,
                                               const T*& b, Index repeat) {
#pragma GCC unroll 4
    for (int k = 0; k < kTerms; ++k, a += block.a_term, b += block.b_term) {
      // Otherwise g++ keeps an offset for each row of each term, and runs out of registers.
      asm volatile("" : "+r"(a), "+r"(b) : : "memory");
      add_term(sums, block, a, b, repeat);
    }
  }
};

/// A few columns, each held as vectors down the rows, so that no lane is idle. A's terms are
/// adjacent, and are transposed four at a time as they are loaded. B is packed without gaps.
template <class T, int kCountOfColumns>
struct Narrow {
  using V = Vector<T>;
  static constexpr int kVectors = narrow_vectors(kRegisters, kCountOfColumns);
  static constexpr int kHeight = kVectors * kWidth<T>;
  static constexpr Index kColumns = kCountOfColumns;
  static constexpr int kCount = kVectors * kColumns;
  static constexpr int kTerms = 4;

  [[gnu::always_inline]] static Index place(const Block<T>& /*block*/, int i) {
    return i * kWidth<T>;
  }

  [[gnu::always_inline]] static void add_column(V* sums, const V* column, Index step, const T* b) {
#pragma GCC unroll 32
    for (int i = 0; i < kCount; ++i)
      sums[i] = fma(column[i % kVectors * step], splat<V>(b[i / kVectors]), sums[i]);
  }

  [[gnu::always_inline]] static void add_term(V* sums, const Block<T>& block, const T* a,
                                              const T* b, Index /*repeat*/) {
    std::array<T, kHeight> lanes;
    gather(a, block.a_row, kHeight, lanes.data());
    Registers<V, kVectors> column;
    for (int v = 0; v < kVectors; ++v) column[v] = load(&lanes[v * kWidth<T>]);
    add_column(sums, column, 1, b);
  }

  [[gnu::always_inline]] static void add_terms(V* sums, const Block<T>& block, const T*& a,
                                               const T*& b, Index /*repeat*/) {
    if constexpr (kColumns <= 2) {
#pragma GCC unroll 4
      for (Index v = 0; v < kVectors; ++v) {
        Registers<V, kTerms> terms;
        transpose_four<kWidth<T>>(a + (v * kWidth<T> * block.a_row), block.a_row, terms, kWidth<T>);
#pragma GCC unroll 64
        for (int i = 0; i < kTerms * kColumns; ++i) {
          V& sum = sums[(i % kColumns * kVectors) + v];
          sum = fma(terms[i / kColumns], splat<V>(b[i]), sum);
        }
      }
    } else {
      Registers<V, kVectors * kTerms> columns;
#pragma GCC unroll 2
      for (Index v = 0; v < kVectors; ++v)
        transpose_four<kWidth<T>>(a + (v * kWidth<T> * block.a_row), block.a_row,
                                  columns + (v * kTerms), kWidth<T>);
#pragma GCC unroll 4
      for (int k = 0; k < kTerms; ++k) add_column(sums, columns + k, kTerms, b + (k * kColumns));
    }
    a += kTerms;
    b += kTerms * kColumns;
  }
};

template <class T, class Form>
void micro_kernel(Block<T>& arguments) {
  using V = Vector<T>;
  const Block<T> block = arguments;  // A copy, which no store to C can change.
  const std::byte* ahead = block.ahead;
  // Memory brings a line in the time of about 18 FMAs.
  constexpr int kFetches = ceil_div(Form::kTerms * Form::kCount, 18);
  const Index step = block.ahead_step * Form::kTerms / kFetches;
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
    if (block.c_ahead != 0) {
#pragma GCC unroll 32
      for (int i = 0; i < Form::kCount; ++i)
        __builtin_prefetch(c + block.c_ahead + Form::place(block, i));
    }
    Index terms = block.terms;
    for (; terms >= Form::kTerms; terms -= Form::kTerms) {
#pragma GCC unroll 8
      for (int i = 0; i < kFetches; ++i, ahead += step) __builtin_prefetch(ahead, 0, 2);
      Form::add_terms(sums, block, a, b, repeat);
    }
#pragma GCC unroll 1
    for (; terms > 0; --terms, a += block.a_term, b += block.b_term)
      Form::add_term(sums, block, a, b, repeat);
    for (int merge = 0; merge < block.merges; ++merge) {
      const T* const slot =
          block.top + (repeat * Form::kCount * kWidth<T>)-(merge * block.slot_size);
#pragma GCC unroll 32
      for (int i = 0; i < Form::kCount; ++i) sums[i] = load(slot + (i * kWidth<T>)) + sums[i];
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

template <class T, int... kColumns>
constexpr auto narrow_table(std::integer_sequence<int, kColumns...> /*columns*/) {
  return std::array{&micro_kernel<T, Narrow<T, kColumns + 1>>...};
}

template <class T>
MicroKernel<T> narrow_kernel(Index columns) {
  if constexpr (kWidth<T> >= kLeastNarrowWidth) {
    static constexpr auto kTable =
        narrow_table<T>(std::make_integer_sequence<int, kMostNarrowColumns>());
    return kTable[columns - 1];
  }
  return nullptr;
}

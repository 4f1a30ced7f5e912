// A few rows times a large matrix, which comes from memory once and in the order in which it lies.

/// `sums` has a line for each row of A. Strides are in elements.
template <class T>
struct ThinLeaf {
  Matrix<T> a, b;
  T* sums;
  Index line;
  const T* ahead;  ///< Where the terms are adjacent: as many elements as B has, which come next.
};

/// B's columns are adjacent. The sums stay in the first-level cache while `kTerms` rows go by.
template <class T, int kRows, int kTerms>
[[gnu::always_inline]] inline void add_rows_of_b(const ThinLeaf<T>& leaf, Index first) {
  constexpr Index kLine = std::max<Index>(kCacheLine / sizeof(T), kWidth<T>);
  const Index step = leaf.b.row_step, columns = leaf.b.columns, line = leaf.line;
  const T* const b = leaf.b.at(first);
  T* const sums = leaf.sums;
  std::array<T, std::size_t{kRows} * kTerms> factors;
  for (int i = 0; i < kRows * kTerms; ++i) factors[i] = leaf.a(i / kTerms, first + (i % kTerms));
  Index j = 0;
  for (; j + kWidth<T> <= columns; j += kWidth<T>) {
    for (int k = 0; j % kLine == 0 && k < kTerms; ++k)
      __builtin_prefetch(b + ((kTerms + k) * step) + j, 0, 2);
#pragma GCC unroll 4
    for (int r = 0; r < kRows; ++r) {
      Vector<T> sum = load(sums + (r * line) + j);
#pragma GCC unroll 4
      for (int k = 0; k < kTerms; ++k)
        sum = fma(splat<Vector<T>>(factors[(r * kTerms) + k]), load(b + (k * step) + j), sum);
      store(sum, sums + (r * line) + j);
    }
  }
  for (; j < columns; ++j) {
    for (int i = 0; i < kRows * kTerms; ++i) {
      T& sum = sums[(i / kTerms * line) + j];
      sum = std::fma(factors[i], b[(i % kTerms * step) + j], sum);
    }
  }
}

template <class T, int kRows>
void thin_leaf_by_rows(const ThinLeaf<T>& leaf) {
  for (int r = 0; r < kRows; ++r) std::fill_n(leaf.sums + (r * leaf.line), leaf.b.columns, T{0});
  Index term = 0;
  for (; term + 4 <= leaf.b.rows; term += 4) add_rows_of_b<T, kRows, 4>(leaf, term);
  for (; term < leaf.b.rows; ++term) add_rows_of_b<T, kRows, 1>(leaf, term);
}

/// More columns than a cache has ways would evict each other, where their stride is a power of two.
template <class T>
inline constexpr Index kThinColumns = std::max<Index>(8, kWidth<T>);

/// B's terms are adjacent, and it has `kThinColumns` columns.
template <class T, int kRows>
void thin_leaf_by_columns(const ThinLeaf<T>& leaf) {
  using V = Vector<T>;
  constexpr int kVectors = kThinColumns<T> / kWidth<T>;
  constexpr Index kLine = kCacheLine / sizeof(T);
  const Matrix<T> a = leaf.a, b = leaf.b;
  Registers<V, kRows * kVectors> sums;
  for (V& sum : sums) sum = splat<V>(0);
  const auto add = [&](Index term, int vector, V column) __attribute__((always_inline)) {
#pragma GCC unroll 4
    for (int r = 0; r < kRows; ++r)
      sums[(r * kVectors) + vector] =
          fma(column, splat<V>(a(r, term)), sums[(r * kVectors) + vector]);
  };
  Index term = 0;
  for (const T* ahead = leaf.ahead; term + 4 <= b.rows; term += 4) {
    for (Index i = 0; i < 4 * kThinColumns<T>; i += kLine, ahead += kLine)
      __builtin_prefetch(ahead, 0, 2);
#pragma GCC unroll 2
    for (int v = 0; v < kVectors; ++v) {
      Registers<V, 4> four;
      transpose_four<kWidth<T>>(b.data + term + (v * kWidth<T> * b.column_step), b.column_step,
                                four, kWidth<T>);
#pragma GCC unroll 4
      for (int k = 0; k < 4; ++k) add(term + k, v, four[k]);
    }
  }
  for (; term < b.rows; ++term) {
    std::array<T, kThinColumns<T>> lanes;
    gather(b.at(term), b.column_step, kThinColumns<T>, lanes.data());
    for (int v = 0; v < kVectors; ++v) add(term, v, load(&lanes[v * kWidth<T>]));
  }
  for (int i = 0; i < kRows * kVectors; ++i)
    store(sums[i], leaf.sums + (i / kVectors * leaf.line) + (i % kVectors * kWidth<T>));
}

/// Columns `first` to `end` of C. `stack` has a line that long for each row and level of the tree.
template <class T, int kRows>
void thin_strip(const Product<T>& product, Index first, Index end, T* stack) {
  constexpr Index kCachedSums = 16384 / sizeof(T);
  const Matrix<T>&a = product.a, &b = product.b, &c = product.c;
  const bool by_rows = b.column_step == 1;
  const Index width = by_rows ? std::min(end - first, kCachedSums / kRows) : kThinColumns<T>;
  const auto slot_at = [&](int slot) { return stack + (slot * (kRows * width)); };
  for (Index next = first; next < end && !interrupted(); next += width) {
    const Index column = by_rows ? next : std::min(next, end - width);
    const Index count = std::min(width, end - column);
    const auto sum_leaf = [&](Index number, int slot) {
      const Index term = number * product.leaf, terms = std::min(product.leaf, b.rows - term);
      const ThinLeaf<T> leaf{a.strip(term, terms), b.part(term, column, terms, count),
                             slot_at(slot), width, b.at(term * width, column + width)};
      by_rows ? thin_leaf_by_rows<T, kRows>(leaf) : thin_leaf_by_columns<T, kRows>(leaf);
    };
    walk_tree(ceil_div(b.rows, product.leaf), sum_leaf, [&](int slot) {
      T* const lower = slot_at(slot);
      for (Index i = 0; i < kRows * width; ++i) lower[i] += lower[i + (kRows * width)];
    });
    for (int r = 0; r < kRows; ++r)
      scatter(stack + (r * width), count, c.at(r, column), c.column_step);
  }
}

/// Its rows are the instruction's axis `down`.
template <class T>
Product<T> product_of(const Call& call, int down) {
  const auto matrix = [&](int operand, int rows, int columns) {
    return Matrix<T>{call.pointer<T>(operand), call.extent[rows], call.extent[columns],
                     call.stride(operand, rows), call.stride(operand, columns)};
  };
  const int across = 1 - down;
  return {matrix(0, down, across), matrix(1 + down, down, 2), matrix(1 + across, 2, across),
          call.instruction->leaf, call.resume};
}

/// In elements, for each column.
inline Index thin_stack_size(const Call& call) {
  return kMostThinRows * tree_depth(ceil_div(call.extent[2], call.instruction->leaf));
}

template <class T>
void thin_product(const Call& call) {
  static constexpr std::array kStrips = {thin_strip<T, 1>, thin_strip<T, 2>, thin_strip<T, 3>,
                                         thin_strip<T, 4>};
  static_assert(kStrips.size() == kMostThinRows);
  constexpr Index kUnit = 16;  // Whole cache lines, and no fewer than `kThinColumns`.
  const Product<T> product = product_of<T>(call, call.extent[0] <= call.extent[1] ? 0 : 1);
  const Index units = product.c.columns / kUnit;
  const Index most = product.b.rows * product.b.columns / (kWorkPerThread / 4);
  const Index parts = std::clamp<Index>(std::min(units, most), 1, call.threads);
  parallel_for(call.threads, parts, [&](Index part, int /*worker*/) {
    const Index begin = units * part / parts, end = units * (part + 1) / parts;
    T* const stack = reinterpret_cast<T*>(call.workspace) + (begin * kUnit * thin_stack_size(call));
    kStrips[product.c.rows - 1](product, begin * kUnit,
                                end == units ? product.c.columns : end * kUnit, stack);
  });
}

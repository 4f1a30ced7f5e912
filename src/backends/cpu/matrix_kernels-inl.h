// The kernels of backends/host/factors/matrix.h. Vectors run across results.

/// For results too narrow for vectors. Several chains go side by side, to hide their latency.
template <int kRows, class T>
Index subtract_in_scalars(const Matrix<T>& c, const Matrix<T>& a, const Matrix<T>& b, Index i) {
  for (; i + kRows <= c.rows; i += kRows) {
    for (Index j = 0; j < c.columns; ++j) {
      std::array<T, kRows> rest;
      for (int r = 0; r < kRows; ++r) rest[r] = c(i + r, j);
      for (Index k = 0; k < a.columns; ++k) {
        const T* const column = a.at(i, k);
        const T factor = -b(k, j);
#pragma GCC unroll 8
        for (int r = 0; r < kRows; ++r) rest[r] = std::fma(column[r * a.row_step], factor, rest[r]);
      }
      for (int r = 0; r < kRows; ++r) c(i + r, j) = rest[r];
    }
  }
  return i;
}

/// A product, in blocks that stay in the caches. A chain is carried from block to block in C.
template <class T>
class BlockedSubtraction {
 public:
  void run(const Matrix<T>& c, const Matrix<T>& a, const Matrix<T>& b) {
    const Index band = round_up(ceil_div(c.rows, ceil_div(c.rows, kBand)), kHeight);
    const Index depth = ceil_div(a.columns, ceil_div(a.columns, kTerms));
    for (Index k = 0; k < a.columns; k += depth) {
      const Index terms = std::min(depth, a.columns - k);
      for (Index i = 0; i < c.rows; i += band) {
        if (k + i > 0 && interrupted()) return;
        const Index rows = std::min(band, c.rows - i);
        const Matrix<T> own = packed_band(a.part(i, k, rows, terms), c.columns);
        for (Index j = 0; j < c.columns; j += kColumns) {
          const Index columns = std::min(kColumns, c.columns - j);
          pack_panel(b.part(k, j, terms, columns));
          run_panel(c.part(i, j, rows, columns), own);
        }
      }
    }
  }

 private:
  // A's terms are made adjacent, and its rows too where many panels will read them.
  Matrix<T> packed_band(const Matrix<T>& a, Index columns) {
    if (a.column_step == -1 && a.columns > 1) return mirrored(packed_copy(mirrored(a)));
    if (a.column_step == 1 && columns <= 8 * kColumns) return a;
    return packed_copy(a);
  }

  static Matrix<T> mirrored(const Matrix<T>& a) { return a.transposed().flipped().transposed(); }

  Matrix<T> packed_copy(const Matrix<T>& a) {
    if (a.row_step == -1 && a.rows > 1) return packed_rows(a.flipped()).flipped();
    return packed_rows(a);
  }

  Matrix<T> packed_rows(const Matrix<T>& a) {
    gather_lines(a.data, a.row_step, a.column_step, a.rows, a.columns, band_.data(), a.columns);
    return {band_.data(), a.rows, a.columns, a.columns};
  }

  // Negated, so that the kernels of the product subtract.
  void pack_panel(const Matrix<T>& b) {
    const auto minus_one = splat<Vector<T>>(-1);
    T* const to = panel_.data();
    if (b.column_step == 1 && b.columns == kColumns) {
      for (Index k = 0; k < b.rows; ++k) {
        for (Index j = 0; j < kColumns; j += kWidth<T>) {
          __builtin_prefetch(b.at(k) + kColumns + j, 0, 2);
          store(load(b.at(k) + j) * minus_one, to + (k * kColumns) + j);
        }
      }
      return;
    }
    if (b.columns < kColumns) std::fill_n(to, b.rows * kColumns, T{0});
    gather_lines(b.data, b.row_step, b.column_step, b.rows, b.columns, to, kColumns);
    for (Index i = 0; i < b.rows * kColumns; i += kWidth<T>)
      store(load(to + i) * minus_one, to + i);
  }

  void run_panel(const Matrix<T>& c, const Matrix<T>& a) {
    if (c.columns >= kWidth<T>) return run_rectangles(c, a);
    const Matrix<T> padded{edge_.data(), c.rows, kWidth<T>, kWidth<T>};
    padded.fill(0);
    padded.strip(0, c.columns).assign(c);
    run_rectangles(padded, a);
    c.assign(padded);
  }

  void run_rectangles(const Matrix<T>& c, const Matrix<T>& a) {
    Block<T> block{};
    block.a_row = a.row_step;
    block.a_term = a.column_step;
    block.b = panel_.data();
    block.b_term = kColumns;
    block.c_row = c.row_step;
    block.terms = a.columns;
    block.b_last = block.c_last = c.columns - kWidth<T>;
    block.resume = true;
    block.panels = 1;
    block.ahead = reinterpret_cast<const std::byte*>(panel_.data());
    block.c_ahead = kColumns;
    const auto run_stack = [&](Index first, Index height, Index count) {
      if (height * count == 0) return;
      block.a = a.at(first);
      block.c = c.at(first);
      block.repeats = count;
      rectangle_kernel<T>(height, ceil_div(c.columns, kWidth<T>))(block);
    };
    run_stack(0, kHeight, c.rows / kHeight);
    run_stack(c.rows - (c.rows % kHeight), c.rows % kHeight, 1);
  }

  static constexpr Index kVectors = kRegisters == 16 ? 3 : 4;
  static constexpr Index kColumns = kVectors * kWidth<T>;
  static constexpr Index kHeight = block_rows_for(kVectors, kRegisters);
  // A panel of B for the first-level cache, and a band of A for the second.
  static constexpr Index kTerms = 128, kBand = 192;

  alignas(kCacheLine) std::array<T, kBand * kTerms> band_;
  alignas(kCacheLine) std::array<T, kTerms * kColumns> panel_;
  alignas(kCacheLine) std::array<T, kBand * kWidth<T>> edge_;
};

// Apart, so that small products do not pay for its frame.
template <class T>
[[gnu::noinline]] void subtract_in_blocks(const Matrix<T>& c, const Matrix<T>& a,
                                          const Matrix<T>& b) {
  BlockedSubtraction<T> product;
  product.run(c, a, b);
}

template <class T>
void subtract_product(const Matrix<T>& c, const Matrix<T>& a, const Matrix<T>& b) {
  const Index terms = a.columns;
  if (c.columns < 3 || c.rows * c.columns * terms < 32) {
    subtract_in_scalars<1>(c, a, b, subtract_in_scalars<8>(c, a, b, 0));
  } else if (b.column_step == 1 && (c.rows < 4 || terms < 4)) {
    // No more rows of B at a time than the processor's prefetcher can follow.
    const Index streams = c.columns < 8 * kWidth<T> ? terms : 8;
    for (Index k = 0; k < terms; k += streams) {
      for (Index i = 0; i < c.rows; ++i) {
        subtract_all_rows(a.at(i, k), a.column_step, b.at(k), b.row_step,
                          std::min(streams, terms - k), c.at(i), c.columns);
      }
    }
  } else {
    subtract_in_blocks(c, a, b);
  }
}

/// From column `j` on, for as many whole groups of `kVectors` vectors as are left. The row that two
/// rotations share stays in registers.
template <int kVectors, class T>
Index rotate_columns(const Matrix<T> rows, const Rotation<T>* rotations, Index j) {
  using V = Vector<T>;
  for (; j + (kVectors * kWidth<T>) <= rows.columns; j += kVectors * kWidth<T>) {
    T* row = rows.data + j;
    Registers<V, kVectors> x;
    for (int v = 0; v < kVectors; ++v) x[v] = load(row + (v * kWidth<T>));
    for (Index i = 0; i + 1 < rows.rows; ++i, row += rows.row_step) {
      const V cosine = splat<V>(rotations[i].cosine), sine = splat<V>(rotations[i].sine);
      const V minus_sine = splat<V>(-rotations[i].sine);
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) {
        const V y = load(row + rows.row_step + (v * kWidth<T>));
        store(fma(cosine, x[v], sine * y), row + (v * kWidth<T>));
        x[v] = fma(minus_sine, x[v], cosine * y);
      }
    }
    for (int v = 0; v < kVectors; ++v) store(x[v], row + (v * kWidth<T>));
  }
  return j;
}

template <class T>
void rotate_rows(const Matrix<T>& rows, const Rotation<T>* rotations) {
  Index first = rotate_columns < kRegisters == 16 ? 8 : 4 > (rows, rotations, 0);
  first = rotate_columns<1>(rows, rotations, first);
  for (Index i = 0; first < rows.columns && i + 1 < rows.rows; ++i) {
    const auto [cosine, sine] = rotations[i];
    for (Index j = first; j < rows.columns; ++j) {
      const T x = rows(i, j), y = rows(i + 1, j);
      rows(i, j) = std::fma(cosine, x, sine * y);
      rows(i + 1, j) = std::fma(-sine, x, cosine * y);
    }
  }
}

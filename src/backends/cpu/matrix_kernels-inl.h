// The kernels of backends/host/factors/algebra.h. Vectors run across results.

/// to[j] -= factors[k * factor_step] * rows[k * step + j] for each k below `terms`, in order, for
/// as many whole groups of `kVectors` vectors as `count` holds. Returns how many elements that was.
template <int kVectors, class T>
inline Index subtract_rows(const T* factors, Index factor_step, const T* rows, Index step,
                           Index terms, T* to, Index count) {
  Index j = 0;
  for (; j + (kVectors * kWidth<T>) <= count; j += kVectors * kWidth<T>) {
    Registers<Vector<T>, kVectors> rest;
    for (int v = 0; v < kVectors; ++v) rest[v] = load(to + j + (v * kWidth<T>));
    for (Index k = 0; k < terms; ++k) {
      const auto factor = splat<Vector<T>>(-factors[k * factor_step]);
      for (int v = 0; v < kVectors; ++v) {
        rest[v] = fma(factor, load(rows + (k * step) + j + (v * kWidth<T>)), rest[v]);
      }
    }
    for (int v = 0; v < kVectors; ++v) store(rest[v], to + j + (v * kWidth<T>));
  }
  return j;
}

template <class T>
inline void subtract_all_rows(const T* factors, Index factor_step, const T* rows, Index step,
                              Index terms, T* to, Index count) {
  Index j = subtract_rows<8>(factors, factor_step, rows, step, terms, to, count);
  j += subtract_rows<4>(factors, factor_step, rows + j, step, terms, to + j, count - j);
  j += subtract_rows<1>(factors, factor_step, rows + j, step, terms, to + j, count - j);
  for (Index k = 0; k < terms; ++k) {
    for (Index i = j; i < count; ++i)
      to[i] = std::fma(-factors[k * factor_step], rows[(k * step) + i], to[i]);
  }
}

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
    multiply(Product<T>{c, a, b, terms, true, true});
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

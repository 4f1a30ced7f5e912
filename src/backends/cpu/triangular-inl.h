// Cholesky factors and triangular solves. Vectors run across results, so each result is still one
// FMA chain in index order. Results are dense and row-major, as those of every untiled instruction.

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
  j += subtract_rows<1>(factors, factor_step, rows + j, step, terms, to + j, count - j);
  for (Index k = 0; k < terms; ++k) {
    for (Index i = j; i < count; ++i)
      to[i] = std::fma(-factors[k * factor_step], rows[(k * step) + i], to[i]);
  }
}

template <class T>
void cholesky_one(const Call& call, Index batch) {
  const Index size = call.extent[1];
  const auto least = static_cast<T>(call.instruction->number);
  const T* const a = call.pointer<T>(1) + (batch * call.stride(1, 0));
  T* const u = call.pointer<T>(0) + (batch * size * size);
  for (Index i = 0; i < size && !interrupted(); ++i) {
    T* const diagonal = u + (i * size) + i;
    std::fill(diagonal - i, diagonal, T{0});
    gather(a + (i * (call.stride(1, 1) + call.stride(1, 2))), call.stride(1, 2), size - i,
           diagonal);
    subtract_all_rows(u + i, size, u + i, size, i, diagonal, size - i);
    std::array<T, kWidth<T>> pivot;
    store(sqrt(maximum(splat<Vector<T>>(*diagonal), splat<Vector<T>>(least))), pivot.data());
    *diagonal = pivot[0];
    for (Index j = 1; j < size - i; ++j) diagonal[j] /= pivot[0];
  }
}

/// Each unknown, once found, is taken out of the equations that remain. That is fastest when the
/// matrix's columns are adjacent in memory.
template <class T>
void substitute_one(const Call& call, Index batch) {
  const Index size = call.extent[1];
  const bool upper = call.instruction->upper;
  const Index down = call.stride(1, 1);
  T* const x = call.pointer<T>(0) + (batch * size);
  gather(call.pointer<T>(2) + (batch * call.stride(2, 0)), call.stride(2, 1), size, x);
  for (Index n = 0; n < size; ++n) {
    const Index j = upper ? size - 1 - n : n;
    const T* const column =
        call.pointer<T>(1) + (batch * call.stride(1, 0)) + (j * call.stride(1, 2));
    x[j] /= column[j * down];
    const Index first = upper ? 0 : j + 1;
    const Index count = size - 1 - n;
    if (down == 1) {
      subtract_all_rows(x + j, 0, column + first, 0, 1, x + first, count);
    } else {
      for (Index i = first; i < first + count; ++i) x[i] = std::fma(-x[j], column[i * down], x[i]);
    }
  }
}

inline void for_each_matrix(const Call& call, void (*run)(const Call&, Index)) {
  parallel_for(call.threads, call.extent[0], [&](Index batch, int /*worker*/) {
    if (!interrupted()) run(call, batch);
  });
}

template <class T>
void cholesky(const Call& call) {
  for_each_matrix(call, cholesky_one<T>);
}

template <class T>
void substitute(const Call& call) {
  for_each_matrix(call, substitute_one<T>);
}

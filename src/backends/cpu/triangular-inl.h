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

/// The rows of a factor that take the earlier ones' terms together, as a matrix product.
inline constexpr Index kCholeskyBand = 24;

/// Takes the rows above `first` out of the `height` from there on, from that column on.
template <class T>
void subtract_rows_above(T* u, Index size, Index first, Index height) {
  constexpr Index kTerms = 128, kVectors = kRegisters == 16 ? 3 : 4;
  constexpr Index kHeight = block_rows_for(kVectors, kRegisters);
  std::array<T, kTerms * kCholeskyBand> factors;
  Block<T> block{};
  block.a_row = block.panels = block.repeats = 1;
  block.a_term = kCholeskyBand;
  block.b_term = block.c_row = size;
  block.b_ahead = 8 * size;
  block.resume = true;
  block.ahead = reinterpret_cast<const std::byte*>(u);
  for (Index top = 0; top < first; top += kTerms) {
    block.terms = std::min(kTerms, first - top);
    for (Index k = 0; k < block.terms; ++k) {
      for (Index r = 0; r < height; ++r)
        factors[(k * kCholeskyBand) + r] = -u[((top + k) * size) + first + r];
    }
    // Whole vectors end at the last column, and may begin below the diagonal.
    for (Index end = size; end > first;) {
      const Index vectors = std::min(kVectors, ceil_div(end - first, kWidth<T>));
      end -= vectors * kWidth<T>;
      block.b = u + (top * size) + end;
      block.b_last = block.c_last = (vectors - 1) * kWidth<T>;
      for (Index r = 0; r < height; r += kHeight) {
        block.a = factors.data() + r;
        block.c = u + ((first + r) * size) + end;
        rectangle_kernel<T>(std::min(kHeight, height - r), vectors)(block);
      }
    }
  }
}

template <class T>
void cholesky_one(const Call& call, Index batch) {
  static_assert(kCholeskyBand >= kWidth<T>);
  const Index size = call.extent[1];
  const auto least = static_cast<T>(call.instruction->number);
  const T* const a = call.pointer<T>(1) + (batch * call.stride(1, 0));
  T* const u = call.pointer<T>(0) + (batch * size * size);
  for (Index first = 0; first < size && !interrupted(); first += kCholeskyBand) {
    const Index end = std::min(size, first + kCholeskyBand);
    for (Index i = first; i < end; ++i) {
      gather(a + (i * (call.stride(1, 1) + call.stride(1, 2))), call.stride(1, 2), size - i,
             u + (i * size) + i);
    }
    subtract_rows_above(u, size, first, end - first);
    for (Index i = first; i < end; ++i) {
      T* const diagonal = u + (i * size) + i;
      const T* const above = u + (first * size) + i;
      std::fill(diagonal - i, diagonal, T{0});
      subtract_all_rows(above, size, above, size, i - first, diagonal, size - i);
      std::array<T, kWidth<T>> pivot;
      store(sqrt(maximum(splat<Vector<T>>(*diagonal), splat<Vector<T>>(least))), pivot.data());
      *diagonal = pivot[0];
      for (Index j = 1; j < size - i; ++j) diagonal[j] /= pivot[0];
    }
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

// Cholesky factors and triangular solves. Vectors run across results, so each result is still one
// FMA chain in index order. Results are dense and row-major, as those of every untiled instruction.

template <class T>
void factor_by_rows(const Matrix<T>& u, T least) {
  for (Index i = 0; i < u.rows; ++i) {
    T* const diagonal = u.at(i, i);
    subtract_all_rows(u.at(0, i), u.row_step, u.at(0, i), u.row_step, i, diagonal, u.rows - i);
    std::array<T, kWidth<T>> pivot;
    store(sqrt(maximum(splat<Vector<T>>(*diagonal), splat<Vector<T>>(least))), pivot.data());
    *diagonal = pivot[0];
    for (Index j = 1; j < u.rows - i; ++j) diagonal[j] /= pivot[0];
  }
}

/// The upper triangle of `c` loses that of a'a. The threads take bands of equal area.
template <class T>
void subtract_gram(const Matrix<T>& c, const Matrix<T>& a, int threads) {
  const Index tasks =
      std::clamp<Index>(c.rows * c.rows * a.rows / (8 * kWorkPerThread), 1, threads);
  const auto edge = [&](Index task) {
    const double below = std::sqrt(static_cast<double>(tasks - task) / static_cast<double>(tasks));
    return c.rows - static_cast<Index>(static_cast<double>(c.rows) * below);
  };
  parallel_for(threads, tasks, [&](Index task, int /*worker*/) {
    const Index first = edge(task), count = edge(task + 1) - first;
    if (count == 0) return;
    multiply(Product<T>{c.from(first, first).band(0, count), a.strip(first, count).transposed(),
                        a.from(0, first), a.rows, true, true, true});
  });
}

/// In place, by halves. It spoils what lies below the diagonal.
template <class T>
// NOLINTNEXTLINE(misc-no-recursion)
void factor_upper(const Algebra<T>& algebra, const Matrix<T>& u, T least) {
  if (u.rows <= 48) return factor_by_rows(u, least);
  const Index half = round_up(u.rows / 2, 16);
  const Matrix<T> top = u.part(0, 0, half, half), side = u.band(0, half).from(0, half);
  factor_upper(algebra, top, least);
  if (interrupted()) return;
  substitute_forward(algebra, top.transposed(), side, false);
  subtract_gram(u.from(half, half), side, algebra.threads);
  factor_upper(algebra, u.from(half, half), least);
}

template <class T>
void cholesky_one(const Call& call, Index batch) {
  constexpr Index kBand = 16;
  const Index size = call.extent[1];
  const Matrix<T> a{call.pointer<T>(1) + (batch * call.stride(1, 0)), size, size, call.stride(1, 1),
                    call.stride(1, 2)};
  const Matrix<T> u{call.pointer<T>(0) + (batch * size * size), size, size, size};
  const auto in_bands = [&](const auto& visit) {
    parallel_for(
        size * size < kWorkPerThread ? 1 : call.threads, ceil_div(size, kBand),
        [&](Index band, int) { visit(band * kBand, std::min(kBand, size - (band * kBand))); });
  };
  in_bands([&](Index first, Index count) {
    gather_lines(a.at(first, first), a.row_step, a.column_step, count, size - first,
                 u.at(first, first), size);
  });
  const MatrixKernels<T> kernels{subtract_product<T>, nullptr, nullptr};
  factor_upper(Algebra<T>{&kernels, call.threads}, u, static_cast<T>(call.instruction->number));
  in_bands([&](Index first, Index count) {
    for (Index i = first; i < first + count; ++i) std::fill_n(u.at(i), i, T{0});
  });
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

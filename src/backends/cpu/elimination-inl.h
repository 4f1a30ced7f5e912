// Gaussian elimination with partial pivoting, a panel of columns at a time. Each element still
// loses its terms in the order of the pivots.

inline constexpr Index kPanel = 32;

/// Leaves the factors L and U in `a`, and moves the rows of `x` with those of `a`.
template <class T>
void factorise(T* a, Index size, T* x, Index sides) {
  const auto row = [&](Index i) { return a + (i * size); };
  for (Index first = 0; first < size && !interrupted(); first += kPanel) {
    const Index end = std::min(size, first + kPanel);
    for (Index k = first; k < end; ++k) {
      Index pivot = k;
      for (Index i = k + 1; i < size; ++i)
        pivot = std::abs(row(pivot)[k]) < std::abs(row(i)[k]) ? i : pivot;
      if (pivot != k) {
        std::swap_ranges(row(k), row(k + 1), row(pivot));
        std::swap_ranges(x + (k * sides), x + ((k + 1) * sides), x + (pivot * sides));
      }
      for (Index i = k + 1; i < size; ++i) {
        row(i)[k] /= row(k)[k];
        subtract_all_rows(row(i) + k, 0, row(k) + k + 1, 0, 1, row(i) + k + 1, end - k - 1);
      }
    }
    for (Index i = first + 1; i < size; ++i) {
      subtract_all_rows(row(i) + first, 1, row(first) + end, size, std::min(i, end) - first,
                        row(i) + end, size - end);
    }
  }
}

template <class T>
void solve(const Call& call) {
  const Index size = call.extent[1];
  const Index sides = call.extent[2];
  T* const a = reinterpret_cast<T*>(call.workspace);
  for (Index batch = 0; batch < call.extent[0]; ++batch) {
    T* const x = call.pointer<T>(0) + (batch * size * sides);
    const auto copy = [&](int operand, Index width, T* to) {
      gather_lines(call.pointer<T>(operand) + (batch * call.stride(operand, 0)),
                   call.stride(operand, 1), call.stride(operand, 2), size, width, to, width);
    };
    copy(1, size, a);
    copy(2, sides, x);
    factorise(a, size, x, sides);
    // Some right sides at a time, so that they stay in the cache.
    for (Index first = 0; first < sides && !interrupted(); first += kPanel) {
      const Index width = std::min(kPanel, sides - first);
      const auto side = [&](Index i) { return x + (i * sides) + first; };
      for (Index i = 1; i < size; ++i)
        subtract_all_rows(a + (i * size), 1, side(0), sides, i, side(i), width);
      for (Index i = size - 1; i >= 0; --i) {
        const T* const diagonal = a + (i * size) + i;
        if (i + 1 < size)
          subtract_all_rows(diagonal + 1, 1, side(i + 1), sides, size - i - 1, side(i), width);
        for (Index j = 0; j < width; ++j) side(i)[j] /= *diagonal;
      }
    }
  }
}

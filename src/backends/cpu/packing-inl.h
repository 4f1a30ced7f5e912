// Copies of a large product's operands, in the order in which the strip kernels read them.

template <class T>
inline constexpr Index kLineLength = kCacheLine / sizeof(T);

/// Lines that lie this far ahead are fetched, since the processor cannot foresee them.
inline constexpr Index kLinesAhead = 8;

/// With a gap, or panels would all compete for the same few cache sets.
template <class T>
Index b_panel_size(Index terms) {
  return round_up(terms * kTileColumns<T>, kLineLength<T>) + kLineLength<T>;
}

/// One panel, of any layout and width. Its last vector is filled with zeros.
template <class T>
void pack_b_panel(const Matrix<T>& b, bool negated, T* to) {
  constexpr Index kStep = kTileColumns<T>;
  Index done = 0;  // NOLINT(misc-const-correctness): it stays 0 only without vectors.
  if constexpr (kWidth<T> >= 4) {
    for (; b.row_step == 1 && b.rows >= 4 && done + kWidth<T> <= b.columns; done += kWidth<T>) {
      for (Index k = 0;; k = std::min(k + 4, b.rows - 4)) {
        // Each step fetches its share of the next vector's columns.
        constexpr Index kSteps = kLineLength<T> / 4, kShare = kWidth<T> / kSteps;
        const T* const next = b.at(k, done + kWidth<T> + (k / 4 % kSteps * kShare));
        for (Index j = 0; j < kShare; ++j) __builtin_prefetch(next + (j * b.column_step));
        transpose_four<kWidth<T>>(b.at(k, done), b.column_step, to + (k * kStep) + done, kStep);
        if (k == b.rows - 4) break;
      }
    }
  }
  const Index whole = b.columns / kWidth<T> * kWidth<T>;
  for (Index k = 0; whole < b.columns && k < b.rows; ++k)
    store(splat<Vector<T>>(0), to + (k * kStep) + whole);
  if (done < b.columns)
    gather_lines(b.at(0, done), b.row_step, b.column_step, b.rows, b.columns - done, to + done,
                 kStep);
  for (Index k = 0; negated && k < b.rows; ++k, to += kStep) {
    for (Index j = 0; j < b.columns; j += kWidth<T>)
      store(load(to + j) * splat<Vector<T>>(-1), to + j);
  }
}

template <class T>
void pack_b(const Matrix<T> b, bool negated, T* to) {
  constexpr Index kStep = kTileColumns<T>;
  const Index size = b_panel_size<T>(b.rows);
  const Index panels = b.column_step == 1 ? b.columns / kStep : 0;
  const auto sign = splat<Vector<T>>(negated ? -1 : 1);
  for (Index k = 0; k < b.rows; ++k) {
    const T* from = b.at(k);
    T* line = to + (k * kStep);
    for (Index panel = 0; panel < panels; ++panel, from += kStep, line += size) {
#pragma GCC unroll 4
      for (Index j = 0; j < kStep; j += kWidth<T>) {
        if (j % kLineLength<T> == 0)
          __builtin_prefetch(from + (kLinesAhead * b.row_step) + j, 0, 2);
        store(load(from + j) * sign, line + j);
      }
    }
  }
  for (Index j = panels * kStep; j < b.columns; j += kStep)
    pack_b_panel(b.strip(j, std::min(kStep, b.columns - j)), negated, to + (j / kStep * size));
}

/// The rows of A in strips of `kTileRows`. A strip keeps the axis that is adjacent in A.
template <class T>
class PackedStrips {
 public:
  static constexpr Index kMostBand = 96;

  static Index strip_size(Index terms) { return kTileRows * line_size(terms); }

  PackedStrips(const Matrix<T>& a, T* room)
      : a_(a),
        room_(room),
        line_(line_size(a.columns)),
        by_terms_(a.row_step == 1 && a.column_step != 1) {}

  /// Rows that are best packed at one time: some whole cache lines.
  [[nodiscard]] Index band() const { return by_terms_ ? kMostBand : kTileRows; }

  /// Packs these rows, and puts the first at row `place`.
  void pack(Index first, Index count, Index place) const {
    T* const to = room_ + (place * line_);
    if (by_terms_) return pack_by_terms(a_.band(first, count), to);
    const Index start = a_.column_step == -1 ? a_.columns - 1 : 0;
    for (Index r = 0; r < count; ++r)
      gather(a_.at(first + r, start), start > 0 ? 1 : a_.column_step, a_.columns, to + (r * line_));
  }

  void aim(Strip<T>& strip, Index place) const {
    const bool backwards = !by_terms_ && a_.column_step == -1;
    strip.a = room_ + (place * line_) + (backwards ? a_.columns - 1 : 0);
    strip.a_row = by_terms_ ? 1 : line_;
    strip.a_term = by_terms_ ? kTileRows : (backwards ? -1 : 1);
    strip.ahead = room_ + ((place + kTileRows) * line_);
    strip.ahead_line = line_;
  }

 private:
  static Index line_size(Index terms) { return round_up(terms, kLineLength<T>) + kLineLength<T>; }

  void pack_by_terms(const Matrix<T> a, T* to) const {
    const Index size = kTileRows * line_;
    for (Index k = 0; k < a.columns; ++k, to += kTileRows) {
      const T* const from = a.at(0, k);
      for (Index i = 0; i < a.rows; i += kLineLength<T>)
        __builtin_prefetch(from + (kLinesAhead * a.column_step) + i, 0, 2);
      T* strip = to;
      Index i = 0;
      for (; i + kTileRows <= a.rows; i += kTileRows, strip += size)
        std::memcpy(strip, from + i, kTileRows * sizeof(T));
      for (; i < a.rows; ++i) *strip++ = from[i];
    }
  }

  Matrix<T> a_;
  T* room_;
  Index line_;
  bool by_terms_;
};

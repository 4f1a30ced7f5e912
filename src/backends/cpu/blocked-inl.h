// A large product on one thread: the loops around the strip kernels, as blocking.h describes them.

template <class T>
class BlockedProduct {
 public:
  BlockedProduct(const Product<T>& product, const Blocking& blocking, int slots)
      : product_(product),
        blocking_(blocking),
        packs_a_(is_worth_packing(product.a, blocking)),
        keeps_a_(packs_a_ && blocking.columns > blocking.chunk),
        b_size_(blocking.chunk / kTileColumns<T> * b_panel_size<T>(blocking.depth)),
        a_size_(packs_a_ ? (keeps_a_ ? blocking.rows : PackedStrips<T>::kMostBand) / kTileRows *
                               PackedStrips<T>::strip_size(blocking.depth)
                         : 0),
        slots_(slots) {
    strip_.stack_row = blocking.columns + kLineLength<T>;
    strip_.slot_size = blocking.rows * strip_.stack_row;
  }

  /// In elements.
  [[nodiscard]] Index room_size() const { return b_size_ + a_size_ + (slots_ * strip_.slot_size); }

  void run(T* room) {
    room_ = room;
    const Matrix<T>& c = product_.c;
    for (row_ = 0; row_ < c.rows; row_ += blocking_.rows) {
      for (column_ = 0; column_ < c.columns; column_ += blocking_.columns) {
        block_ = c.part(row_, column_, std::min(blocking_.rows, c.rows - row_),
                        std::min(blocking_.columns, c.columns - column_));
        if (!sum_leaves()) return;
      }
    }
  }

 private:
  // Rows that are read in place cost nothing to pack, but may compete for the same cache sets.
  static bool is_worth_packing(const Matrix<T>& a, const Blocking& blocking) {
    constexpr Index kCacheWayBytes = 4096;
    if (std::abs(a.column_step) != 1) return blocking.columns > kTileColumns<T>;
    const bool compete = 2 * a.row_step * Index{sizeof(T)} % kCacheWayBytes == 0;
    return blocking.columns > (compete ? 8 * kTileColumns<T> : 2 * blocking.chunk);
  }

  // Returns false if it was interrupted.
  bool sum_leaves() {
    const Index terms = product_.a.columns, leaves = ceil_div(terms, product_.leaf);
    for (Index leaf = 0, first = 0; leaf < leaves; ++leaf) {
      const Index end = std::min(terms, first + product_.leaf);
      strip_.slot = tree_slot(leaf);
      for (strip_.resume = product_.resume; first < end; first += strip_.terms) {
        if (row_ + column_ + first > 0 && interrupted()) return false;
        strip_.terms = std::min(blocking_.depth, end - first);
        strip_.merges = first + strip_.terms == end ? tree_merges(leaf, leaves) : 0;
        strip_.b_panel = b_panel_size<T>(strip_.terms);
        for (Index j = 0; j < block_.columns; j += blocking_.chunk) run_chunk(first, j);
        strip_.resume = true;
      }
    }
    return true;
  }

  // `j` counts from the block's first column. A is packed just before its first use.
  void run_chunk(Index first_term, Index j) {
    const Index columns = std::min(blocking_.chunk, block_.columns - j);
    const Matrix<T> a = product_.a.part(row_, first_term, block_.rows, strip_.terms);
    pack_b(product_.b.part(first_term, column_ + j, strip_.terms, columns), product_.negated,
           room_);
    const PackedStrips<T> packed(a, room_ + b_size_);
    const Index band = packed.band();
    for (Index i = 0, band_first = 0; i < a.rows; i += kTileRows) {
      if (i == band_first + band) band_first = i;
      const Index place = keeps_a_ ? i : i - band_first;
      if (packs_a_ && j == 0 && i == band_first) packed.pack(i, std::min(band, a.rows - i), place);
      strip_.a = a.at(i);
      strip_.a_row = a.row_step;
      strip_.a_term = a.column_step;
      if (packs_a_) packed.aim(strip_, place);
      strip_.ahead_lines = kTileRows;
      if (!packs_a_ || j == 0) {
        strip_.ahead = a.at(i + kTileRows, a.column_step < 0 ? a.columns - 1 : 0);
        strip_.ahead_line = a.row_step;
        if (std::abs(a.column_step) != 1) strip_.ahead_lines = 0;
      }
      run_rows(i, j, columns);
    }
  }

  void run_rows(Index i, Index j, Index columns) {
    constexpr Index kStep = kTileColumns<T>;
    const Index rows = std::min<Index>(kTileRows, block_.rows - i);
    const Index below = product_.upper ? std::max<Index>(0, row_ + i - column_ - j) : 0;
    if (below >= columns) return;
    const auto aim = [&](Index panel, Index count) {
      strip_.b = room_ + (panel * strip_.b_panel);
      strip_.panels = count;
      strip_.bottom = block_.at(i, j + (panel * kStep));
      strip_.bottom_row = block_.row_step;
      strip_.stack = room_ + b_size_ + a_size_ + (i * strip_.stack_row) + j + (panel * kStep);
    };
    const Index first = below / kStep, whole = columns / kStep, rest = columns % kStep;
    if (first < whole) {
      aim(first, whole - first);
      run_strip(strip_, rows, kTileVectors);
    }
    if (rest == 0) return;
    aim(whole, 1);
    if (rest % kWidth<T> == 0) return run_strip(strip_, rows, rest / kWidth<T>);
    // The last vector would reach past the edge of C.
    T* const home = std::exchange(strip_.bottom, edge_.data());
    strip_.bottom_row = kStep;
    const bool writes = strip_.slot == strip_.merges;
    for (Index r = 0; writes && (strip_.resume || strip_.merges > 0) && r < rows; ++r)
      gather(home + (r * block_.row_step), 1, rest, &edge_[r * kStep]);
    run_strip(strip_, rows, ceil_div(rest, kWidth<T>));
    for (Index r = 0; writes && r < rows; ++r)
      gather(&edge_[r * kStep], 1, rest, home + (r * block_.row_step));
  }

  const Product<T>& product_;
  Blocking blocking_;
  bool packs_a_, keeps_a_;  // The second, from one chunk of B to the next.
  Index b_size_, a_size_, slots_;
  T* room_ = nullptr;
  Matrix<T> block_{};
  Index row_ = 0, column_ = 0;  // Where that block of C begins.
  Strip<T> strip_{};
  alignas(kCacheLine) std::array<T, kTileRows * kTileColumns<T>> edge_{};
};

/// One tile at a time, which needs so little room that the call stack has it.
template <class T>
[[gnu::noinline]] void multiply_without_room(const Product<T>& product, Index depth, int slots) {
  constexpr Index kLines = kLeaf + 2 + (Index{kMaxTreeDepth} * kTileRows);
  std::array<T, kLines*(kTileColumns<T> + kLineLength<T>)> room;
  BlockedProduct<T>(product, {depth, kTileColumns<T>, kTileRows, kTileColumns<T>}, slots)
      .run(room.data());
}

template <class T>
void multiply_in_blocks(const Product<T>& product) {
  const ProductShape shape{product.c.rows, product.c.columns, product.a.columns, product.leaf,
                           sizeof(T),      kTileRows,         kTileColumns<T>};
  const Blocking blocking = choose_blocking(shape);
  BlockedProduct<T> blocked(product, blocking, extra_slots(shape));
  const ThreadRoom room(blocked.room_size() * Index{sizeof(T)});
  if (room.as<T>() != nullptr) return blocked.run(room.as<T>());
  multiply_without_room(product, blocking.depth, extra_slots(shape));
}

// A weighted Gram matrix. Rows of weight 0 are passed over, and the others are packed for the
// micro-kernels of the matrix product, which compute little more than the upper triangle.

template <class T>
class GramRun {
 public:
  /// In elements: the packed rows, and the stack of the tree above its bottom.
  static Index workspace(const Call& call) {
    const Index side = call.extent[0];
    const Index leaves = ceil_div(call.extent[2], call.instruction->leaf);
    return packed_size(side) + ((tree_depth(leaves) - 1) * side * side);
  }

  explicit GramRun(const Call& call)
      : call_(call),
        side_(call.extent[0]),
        scaled_(reinterpret_cast<T*>(call.workspace)),
        panels_(scaled_ + (kTerms * line_of(side_))) {}

  void run() {
    const Index terms = call_.extent[2], leaf = call_.instruction->leaf, count = side_ * side_;
    const auto level = [&](int slot) {
      return slot == 0 ? call_.pointer<T>(0) : scaled_ + packed_size(side_) + ((slot - 1) * count);
    };
    walk_tree(
        ceil_div(terms, leaf),
        [&](Index i, int slot) {
          if (!call_.resume) std::fill_n(level(slot), count, T{0});
          add_rows(i * leaf, std::min(terms, (i + 1) * leaf), level(slot));
        },
        [&](int slot) { merge_into<Op::add>(level(slot), level(slot + 1), count); });
    if (call_.suspend) return;
    for (Index i = 0; i < side_; ++i) {
      const Index below = std::min(i, kPanel);
      std::fill_n(level(0) + (i * side_) + i - below, below, T{0});
    }
  }

 private:
  // A panel of this many rows stays in the first-level cache.
  static constexpr Index kTerms = 96;
  static constexpr int kVectors = kRegisters == 16 ? 3 : 4;
  static constexpr Index kPanel = kVectors * kWidth<T>;
  static constexpr Index kHeight = block_rows_for(kVectors, kRegisters);

  // Padded, or the lines would all compete for the same few cache sets.
  static Index line_of(Index side) { return side + (kCacheLine / sizeof(T)); }
  static Index packed_size(Index side) { return kTerms * (line_of(side) + round_up(side, kPanel)); }

  void add_rows(Index begin, Index end, T* sums) {
    const auto weight_of = [&](Index row) { return call_.pointer<T>(2)[row * call_.stride(2, 2)]; };
    for (Index row = begin; row < end && !interrupted();) {
      Index terms = 0;
      for (; row < end && terms < kTerms; ++row) {
        if (weight_of(row) != 0) pack(row, weight_of(row), terms++);
      }
      if (terms > 0) multiply(terms, sums);
    }
  }

  void pack(Index row, T weight, Index term) {
    const Index columns = call_.instruction->limit;
    T* const line = scaled_ + (term * line_of(side_));
    gather(call_.pointer<T>(1) + (row * call_.stride(1, 2)), call_.stride(1, 0), columns, line);
    line[columns] = 1;
    std::fill(line + columns + 1, line + side_, T{0});
    for (Index j = 0; j < side_; j += kWidth<T>) {
      const Vector<T> values = load(line + j);
      store(values, panels_ + (j / kPanel * kPanel * kTerms) + (term * kPanel) + (j % kPanel));
      store(values * splat<Vector<T>>(weight), line + j);
    }
  }

  void multiply(Index terms, T* sums) const {
    Block<T> block{};
    block.a_row = block.panels = 1;
    block.a_term = line_of(side_);
    block.b_term = kPanel;
    block.c_row = side_;
    block.terms = terms;
    block.c_ahead = kHeight * side_;
    block.b_ahead = kPanel;
    block.resume = true;
    block.ahead = call_.workspace;
    for (Index first = 0; first < side_; first += kPanel) {
      const Index width = std::min(kPanel, side_ - first), rows = first + width;
      block.b = panels_ + (first * kTerms);
      block.b_last = block.c_last = width - kWidth<T>;
      const auto run = [&](Index row, Index height, Index repeats) {
        if (height * repeats == 0) return;
        block.a = scaled_ + row;
        block.c = sums + (row * side_) + first;
        block.repeats = repeats;
        rectangle_kernel<T>(height, width / kWidth<T>)(block);
      };
      run(0, kHeight, rows / kHeight);
      run(rows - (rows % kHeight), rows % kHeight, 1);
    }
  }

  const Call& call_;
  Index side_;
  T *scaled_, *panels_;
};

template <class T>
void gram(const Call& call) {
  GramRun<T>(call).run();
}

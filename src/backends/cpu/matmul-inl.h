// The matrix product: the packing and blocking around the micro-kernels.

/// `extent` cut into nearly equal parts of at most `most`: some of one size, then some one longer.
struct Parts {
  Index size = 0, shorter = 0, longer = 0;

  Parts(Index extent, Index most) {
    if (extent <= most) {
      size = extent;
      shorter = extent > 0 ? 1 : 0;
      return;
    }
    const Index count = ceil_div(extent, most);
    size = extent / count;
    longer = extent % count;
    shorter = count - longer;
  }

  [[nodiscard]] Index count() const { return shorter + longer; }
};

template <class T>
class ProductRun {
 public:
  ProductRun(const Call& call, const ProductPlan& plan, T* packed)
      : call_(call),
        plan_(plan),
        packed_(packed),
        terms_(call.extent[2]),
        leaves_(terms_ <= call.instruction->leaf ? 1 : ceil_div(terms_, call.instruction->leaf)),
        rows_(call.extent[plan.row_axis]),
        columns_(call.extent[plan.column_axis]),
        narrow_rows_(narrow_vectors(kRegisters, columns_) * kWidth<T>),
        c_row_(call.stride(0, plan.row_axis)),
        c_column_(call.stride(0, plan.column_axis)),
        panels_(ceil_div(columns_, kWidth<T>), plan.block_vectors) {
    block_.a_row = call.stride(plan.a, plan.row_axis);
    block_.a_term = call.stride(plan.a, 2);
    block_.resume = call.resume;
    // Fetching from no address would cost a walk of the page tables each time.
    block_.ahead = call.data[0];
    if (call.ahead.bytes == 0) return;
    block_.ahead = call.ahead.address;
    const Index blocks =
        ceil_div(rows_, plan.narrow ? narrow_rows_ : plan.block_rows) * panels_.count();
    block_.ahead_step = ceil_div(call.ahead.bytes, blocks * terms_);
  }

  void run() {
    // The rows of A that stay in the second-level cache while the panels of B pass by.
    constexpr Index kBandBytes = Index{256} << 10;
    constexpr Index kLeastBand = 48;  // Enough to pay for bringing a panel into the first.
    const Index band =
        rows_ <= plan_.block_rows
            ? rows_
            : round_up(std::max(kLeastBand, ceil_div(kBandBytes / Index{sizeof(T)}, terms_)),
                       plan_.block_rows * narrow_rows_);
    for (Index first = 0; first < rows_ && (first == 0 || !interrupted()); first += band) {
      const Index rows = std::min(band, rows_ - first);
      const Index narrow_blocks = plan_.narrow ? rows / narrow_rows_ : 0;
      const Parts parts(rows - (narrow_blocks * narrow_rows_), plan_.block_rows);
      column_ = 0;
      for (Index panel = 0; panel < panels_.count(); panel += block_.panels) {
        if (terms_ * columns_ > kBandBytes && interrupted()) return;
        const bool shorter = panel < panels_.shorter;
        open_panel(panels_.size + (shorter ? 0 : 1),
                   first == 0 && !(plan_.b_is_fixed && call_.warm));
        // Equal panels that are read and written in place take one call.
        const Index equal = std::min((shorter ? panels_.shorter : panels_.count()) - panel,
                                     (columns_ - column_) / (vectors_ * kWidth<T>));
        block_.panels = !plan_.packs && in_place() && leaves_ == 1 && parts.longer == 0
                            ? std::max<Index>(1, equal)
                            : 1;
        row_ = first;
        run_narrow(narrow_blocks);
        run_rectangles(parts.size, parts.shorter);
        run_rectangles(parts.size + 1, parts.longer);
        column_ += width_ * block_.panels;
      }
    }
  }

 private:
  // A panel is the columns of B that one block of C needs.
  void open_panel(Index vectors, bool pack) {
    vectors_ = vectors;
    width_ = std::min(vectors * kWidth<T>, columns_ - column_);
    const Index last = block_.b_last = std::max<Index>(0, width_ - kWidth<T>);
    const Index step = block_.b_term = call_.stride(plan_.b, 2);
    const Index stride = call_.stride(plan_.b, plan_.column_axis);
    const T* const source = panel_ = call_.pointer<T>(plan_.b) + (column_ * stride);
    block_.b_ahead = vectors * kWidth<T>;
    if (!plan_.packs && columns_ >= kWidth<T>) return;

    T* const copy = packed_ + (column_ * terms_);
    panel_ = copy;
    block_.b_term = plan_.narrow ? width_ : vectors * kWidth<T>;
    block_.b_last = std::max<Index>(0, block_.b_term - kWidth<T>);
    block_.b_ahead = kTermsAhead * block_.b_term;
    if (!pack) return;
    if (stride == 1 && width_ == block_.b_term && !plan_.narrow)
      return copy_lines(source, step, terms_, width_, copy);
    if (last == block_.b_last)
      return gather_lines(source, step, stride, terms_, width_, copy, block_.b_term);
    gather_lines(source, step, stride, terms_, block_.b_last, copy, block_.b_term);
    gather_lines(source + (last * stride), step, stride, terms_, width_ - last,
                 copy + block_.b_last, block_.b_term);
  }

  // Whether a micro-kernel can write to C itself.
  [[nodiscard]] bool in_place() const { return c_column_ == 1 && width_ >= kWidth<T>; }

  [[nodiscard]] T* c_block() const {
    return call_.pointer<T>(0) + (row_ * c_row_) + (column_ * c_column_);
  }

  // Each leaf goes through `count` blocks, while its part of B is in the first-level cache. A row
  // takes `line` elements of a slot. The results go to C, or else to the bottom of the stack.
  void sum_leaves(MicroKernel<T> kernel, Index height, Index count, Index line, bool to_c) {
    const Index length = call_.instruction->leaf;
    const T* const a = call_.pointer<T>(plan_.a) + (row_ * block_.a_row);
    block_.repeats = count;
    block_.slot_size = count * height * line;
    for (Index leaf = 0; leaf < leaves_; ++leaf) {
      const bool last = leaf + 1 == leaves_;
      const Index slot = tree_slot(leaf);
      block_.a = a + (leaf * length * block_.a_term);
      block_.b = panel_ + (leaf * length * block_.b_term);
      block_.terms = std::min(length, terms_ - (leaf * length));
      block_.merges = tree_merges(leaf, leaves_);
      block_.top = stack_.data() + (std::max<Index>(0, slot - 1) * block_.slot_size);
      block_.c = last && to_c ? c_block() : &stack_[(slot - block_.merges) * block_.slot_size];
      block_.c_row = last && to_c ? c_row_ : line;
      block_.c_last = std::max<Index>(0, (last ? width_ : line) - kWidth<T>);
      kernel(block_);
    }
  }

  // The blocks that the stack has room for.
  [[nodiscard]] Index room_for(Index count, Index block_size) const {
    const Index each = block_size * tree_depth(leaves_);
    return count * each <= std::ssize(stack_) ? count : std::ssize(stack_) / each;
  }

  void run_rectangles(Index height, Index count) {
    const Index line = vectors_ * kWidth<T>;
    for (Index blocks = 0; count > 0; count -= blocks, row_ += height * blocks) {
      blocks = in_place() && leaves_ == 1 ? count : room_for(count, height * line);
      const Index copied = in_place() ? 0 : height * blocks;
      T* const c = c_block();
      for (Index r = 0; call_.resume && r < copied; ++r)
        gather(c + (r * c_row_), c_column_, width_, &stack_[r * line]);
      sum_leaves(rectangle_kernel<T>(height, vectors_), height, blocks, line, in_place());
      if (c_row_ == 1 && copied > 0) {
        gather_lines(stack_.data(), 1, line, width_, copied, c, c_column_);
        continue;
      }
      for (Index r = 0; r < copied; ++r)
        scatter(&stack_[r * line], width_, c + (r * c_row_), c_column_);
    }
  }

  void run_narrow(Index count) {
    for (Index blocks = 0; count > 0; count -= blocks) {
      blocks = room_for(count, narrow_rows_ * width_);
      sum_leaves(narrow_kernel<T>(width_), narrow_rows_, blocks, width_, false);
      const T* sums = stack_.data();
      for (Index i = 0; i < blocks; ++i, row_ += narrow_rows_) {
        for (Index j = 0; j < width_; ++j, sums += narrow_rows_)
          scatter(sums, narrow_rows_, c_block() + (j * c_column_), c_row_);
      }
    }
  }

  static constexpr Index kTermsAhead = 8;

  const Call& call_;
  const ProductPlan& plan_;
  T* packed_;
  Index terms_, leaves_, rows_, columns_, narrow_rows_, c_row_, c_column_;
  Parts panels_;
  const T* panel_ = nullptr;
  Index row_ = 0, column_ = 0, vectors_ = 0, width_ = 0;
  Block<T> block_{};
  alignas(kCacheLine) std::array<T, kMaxTreeDepth * kSlotSize<T>> stack_;
};

template <class T>
void matmul(const Call& call) {
  ProductPlan plan;
  std::memcpy(&plan, call.plan.data(), sizeof plan);
  T* const packed = reinterpret_cast<T*>(call.workspace);
  const Index columns = call.extent[plan.column_axis];
  const Index share = columns_per_task(call, plan, kWidth<T>);
  if (share >= columns) return ProductRun<T>(call, plan, packed).run();
  parallel_for(call.threads, ceil_div(columns, share), [&](Index task, int /*worker*/) {
    const Index first = task * share;
    std::array<std::byte*, 3> data{};
    for (int k = 0; k < 3; ++k)
      data[k] = call.data[k] + (first * call.stride(k, plan.column_axis) * Index{sizeof(T)});
    Call part = call;
    part.data = data.data();
    part.extent[plan.column_axis] = std::min(share, columns - first);
    ProductRun<T>(part, plan, packed + (plan.packs ? first * call.extent[2] : 0)).run();
  });
}

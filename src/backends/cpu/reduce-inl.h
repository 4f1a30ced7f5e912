// sum, dot and max. Vectors run either along the terms of one result, or across several results.

/// Results that are computed side by side when vectors run across them.
template <class T>
inline constexpr Index kAcross = 4 * kWidth<T>;

/// Depends on the instruction alone, so that all the tiles of a leaf agree.
template <class T>
bool runs_along_terms(const Call& call) {
  const Instruction& instruction = *call.instruction;
  const int terms = instruction.rank - 1;
  if (instruction.extent[terms - 1] < kWidth<T>) return true;
  return call.stride(1, terms - 1) > 1 && call.stride(1, terms) <= 1 &&
         instruction.extent[terms] >= kLanes / 2;
}

/// A reduction over rows parks the lanes of every result between two tiles of a leaf.
template <class T>
Index reduce_workspace(const Call& call) {
  const Instruction& instruction = *call.instruction;
  const int terms = instruction.rank - 1;
  if (instruction.row_axis != terms || instruction.extent[terms] >= instruction.leaf) return 0;
  Index results = round_up(instruction.extent[terms - 1], kAcross<T>);
  for (int axis = 0; axis < terms - 1; ++axis) results *= instruction.extent[axis];
  return results * kLanes;
}

/// Adds the second half of `kCount` numbers to the first, in one step, until one is left.
template <Index kCount, class T>
[[gnu::always_inline]] inline T add_halves(const void* numbers) {
  constexpr Index kKept = std::max<Index>(kCount / 2, 16 / sizeof(T));
  // NOLINTNEXTLINE(modernize-use-using)
  typedef T Part __attribute__((vector_size(kKept * sizeof(T))));
  Part sums;
  std::memcpy(&sums, numbers, sizeof sums);
  if constexpr (kKept < kCount) {
    Part second;
    std::memcpy(&second, static_cast<const std::byte*>(numbers) + sizeof sums, sizeof second);
    sums += second;
    return add_halves<kKept, T>(&sums);
  } else if constexpr (kCount == 4) {
    sums += __builtin_shufflevector(sums, sums, 2, 3, 2, 3);
    return (sums + __builtin_shufflevector(sums, sums, 1, 1, 3, 3))[0];
  } else {
    return (sums + __builtin_shufflevector(sums, sums, 1, 1))[0];
  }
}

/// The last levels of a leaf: each lane of a vector joins the one half way along.
template <Op kMerge, class T>
[[gnu::always_inline]] inline T merge_lanes(Vector<T> vector) {
  if constexpr (kMerge == Op::add && kWidth<T> > 1) return add_halves<kWidth<T>, T>(&vector);
  std::array<T, kWidth<T>> lanes;
  store(vector, lanes.data());
#pragma GCC unroll 4
  for (Index half = kWidth<T> / 2; half > 0; half /= 2) {
#pragma GCC unroll 8
    for (Index j = 0; j < half; ++j) lanes[j] = merge_numbers<kMerge>(lanes[j], lanes[j + half]);
  }
  return lanes[0];
}

/// The lanes of one leaf, with vectors along its terms.
template <Op kOp, class T>
struct LeafLanes {
  static constexpr Index kVectors = kLanes / kWidth<T>;
  static constexpr Op kMerge = merge_op(kOp);

  /// Goes on from `parked` lanes, unless that is null.
  [[gnu::always_inline]] explicit LeafLanes(const T* parked) {
#pragma GCC unroll 32
    for (Index v = 0; v < kVectors; ++v) {
      lanes[v] =
          parked != nullptr ? load(parked + (v * kWidth<T>)) : splat<Vector<T>>(kLaneStart<kOp, T>);
    }
  }

  /// Adjacent terms, from lane 0 on. `count` is a multiple of the vector width.
  [[gnu::always_inline]] void add(const T* a, const T* b, Index count) {
    for (; count >= kLanes; count -= kLanes, a += kLanes, b += kLanes) add_round(a, b, kLanes);
    add_round(a, b, count);
  }

  [[gnu::always_inline]] void add_round(const T* a, const T* b, Index count) {
#pragma GCC unroll 32
    for (Index v = 0; v < kVectors; ++v) {
      if (v * kWidth<T> < count) {
        lanes[v] = accumulate<kOp>(lanes[v], load(a + (v * kWidth<T>)), load(b + (v * kWidth<T>)));
      }
    }
  }

  [[gnu::always_inline]] void park(T* parked) const {
#pragma GCC unroll 32
    for (Index v = 0; v < kVectors; ++v) store(lanes[v], parked + (v * kWidth<T>));
  }

  [[gnu::always_inline]] T total() const { return merge_lanes<kMerge, T>(joined<0, 1>()); }

  /// Vector `kFirst` and every `kStep`th after it. With a loop here, g++ keeps the lanes in memory.
  template <Index kFirst, Index kStep>
  [[gnu::always_inline]] Vector<T> joined() const {
    if constexpr (kStep == kVectors) {
      return lanes[kFirst];
    } else {
      const Vector<T> left = joined<kFirst, 2 * kStep>();
      return apply<kMerge>(left, joined<kFirst + kStep, 2 * kStep>(), left);
    }
  }

  Registers<Vector<T>, kVectors> lanes;
};

template <Op kOp, class T>
class ReduceRun {
 public:
  explicit ReduceRun(const Call& call)
      : call_(call),
        terms_(call.instruction->rank - 1),
        results_(terms_ - 1),
        parked_(reinterpret_cast<T*>(call.workspace)) {}

  void run() {
    const bool along = runs_along_terms<T>(call_);
    do {
      along ? run_along() : run_across();
    } while (advance(position_, call_.extent, results_));
  }

 private:
  using V = Vector<T>;
  static constexpr int kSecond = kOp == Op::dot ? 2 : 1;
  static constexpr Op kMerge = merge_op(kOp);

  [[nodiscard]] T* address(int operand) const {
    return call_.pointer<T>(operand) +
           offset_of(position_, call_.operands[operand].stride, results_);
  }

  [[nodiscard]] Index leaf_count() const {
    const Index count = call_.extent[terms_];
    return count <= call_.instruction->leaf ? 1 : ceil_div(count, call_.instruction->leaf);
  }

  void run_along() {
    const Index count = call_.extent[terms_];
    const Index length = call_.instruction->leaf;
    const Index leaves = leaf_count();
    const Index step_a = length * call_.stride(1, terms_);
    const Index step_b = length * call_.stride(kSecond, terms_);
    const T* a = address(1);
    const T* b = address(kSecond);
    T* result = address(0);
    std::array<T, kMaxTreeDepth> stack;
    for (Index left = call_.extent[results_]; left > 0; --left) {
      T total = 0;
      for (Index leaf = 0; leaf < leaves; ++leaf) {
        total = leaf_along(a + (leaf * step_a), b + (leaf * step_b),
                           std::min(length, count - (leaf * length)));
        if (leaves == 1) break;
        int slot = tree_slot(leaf);
        for (int merges = tree_merges(leaf, leaves); merges > 0; --merges) {
          total = merge_numbers<kMerge>(stack[--slot], total);
        }
        stack[slot] = total;
      }
      if (!call_.suspend) *result = total;
      if (call_.resume || call_.suspend) parked_ += kLanes;
      a += call_.stride(1, results_);
      b += call_.stride(kSecond, results_);
      result += call_.stride(0, results_);
    }
  }

  void run_across() {
    const Index count = call_.extent[terms_];
    const Index length = call_.instruction->leaf;
    const Index leaves = leaf_count();
    const Index step_a = length * call_.stride(1, terms_);
    const Index step_b = length * call_.stride(kSecond, terms_);
    std::array<std::array<T, kAcross<T>>, kMaxTreeDepth> stack;
    const Index results = call_.extent[results_];
    const bool is_plain = !call_.resume && !call_.suspend && results >= kWidth<T> &&
                          call_.stride(1, results_) == 1 && call_.stride(kSecond, results_) == 1;
    for (Index first = 0; first < results; first += kAcross<T>) {
      if (is_plain) first = std::min(first, results - kWidth<T>);
      const Index width = std::min(kAcross<T>, results - first);
      const auto start = [&](int operand) {
        return address(operand) + (first * call_.stride(operand, results_));
      };
      walk_tree(
          leaves,
          [&](Index leaf, int slot) {
            const auto run = is_plain ? &ReduceRun::plain_leaf_across : &ReduceRun::leaf_across;
            (this->*run)(start(1) + (leaf * step_a), start(kSecond) + (leaf * step_b),
                         std::min(length, count - (leaf * length)), width, stack[slot].data());
          },
          [&](int slot) {
            merge_into<kMerge>(stack[slot].data(), stack[slot + 1].data(), kAcross<T>);
          });
      if (!call_.suspend) scatter(stack[0].data(), width, start(0), call_.stride(0, results_));
      if (call_.resume || call_.suspend) parked_ += kAcross<T> * kLanes;
    }
  }

  // `kSize` adjacent elements: the operand's own, or a copy that is padded with a term that changes
  // no lane. For sums that is -0, and for products -0 times +0.
  template <int kOperand, std::size_t kSize>
  static const T* adjacent(const T* from, Index stride, Index count, std::array<T, kSize>& copy) {
    if (stride == 1 && count == kSize) return from;
    if (count < Index{kSize})
      copy.fill(kOp == Op::max ? kLaneStart<kOp, T> : (kOperand == 1 ? -T{0} : T{0}));
    gather(from, stride, count, copy.data());
    return copy.data();
  }

  [[gnu::always_inline]] T leaf_along(const T* a, const T* b, Index count) const {
    const Index stride_a = call_.stride(1, terms_);
    const Index stride_b = call_.stride(kSecond, terms_);
    LeafLanes<kOp, T> lanes(call_.resume ? parked_ : nullptr);
    Index i = 0;
    if (stride_a == 1 && stride_b == 1) {
      i = count % kWidth<T> == 0 ? count : count & -kLanes;
      lanes.add(a, b, i);
    }
    std::array<T, kLanes> copy_a;
    std::array<T, kLanes> copy_b;
    for (; i < count; i += kLanes) {
      const Index size = std::min(kLanes, count - i);
      const T* const x = adjacent<1>(a + (i * stride_a), stride_a, size, copy_a);
      lanes.add_round(x, kSecond == 1 ? x : adjacent<2>(b + (i * stride_b), stride_b, size, copy_b),
                      kLanes);
    }
    if (!call_.suspend) return lanes.total();
    lanes.park(parked_);
    return 0;
  }

  // For at least one vector of adjacent results. A lane takes all its terms in registers, and then
  // joins the lanes that are ready for it: the tree is walked depth first.
  void plain_leaf_across(const T* a, const T* b, Index count, Index width, T* result) const {
    constexpr int kVectors = kAcross<T> / kWidth<T>;
    static constexpr auto kOrder = [] {
      std::array<Index, kLanes> order{};
      for (Index size = 1; size < kLanes; size *= 2) {
        for (Index i = 0; i < size; ++i) order[size + i] = order[i] + (kLanes / 2 / size);
      }
      return order;
    }();
    const V start = splat<V>(kLaneStart<kOp, T>);
    const Index step_a = call_.stride(1, terms_), step_b = call_.stride(kSecond, terms_);
    std::array<Index, kVectors> places;  // The last ones may overlap.
    for (int v = 0; v < kVectors; ++v) places[v] = std::min(v * kWidth<T>, width - kWidth<T>);
    // A lane without terms could only turn -0 into +0, as joining one at the end does.
    const Index lanes = std::min<Index>(kLanes, std::bit_ceil(static_cast<std::size_t>(count)));
    const int shift = bits_below(kLanes / lanes);
    alignas(kCacheLine) std::array<T, tree_depth(kLanes) * kAcross<T>> stack;
    T* top = stack.data();
    Registers<V, kVectors> sums;
    for (Index turn = 0; turn < lanes; ++turn, top += kAcross<T>) {
      for (V& sum : sums) sum = start;
      for (Index i = kOrder[turn] >> shift; i < count; i += kLanes) {
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v) {
          sums[v] = accumulate<kOp>(sums[v], load(a + (i * step_a) + places[v]),
                                    load(b + (i * step_b) + places[v]));
        }
      }
      for (Index rest = turn; rest % 2 == 1; rest /= 2) {
        top -= kAcross<T>;
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v)
          sums[v] = apply<kMerge>(load(top + (v * kWidth<T>)), sums[v], start);
      }
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) store(sums[v], top + (v * kWidth<T>));
    }
    for (int v = 0; v < kVectors; ++v) store(start, result + (v * kWidth<T>));
    for (int v = 0; v < kVectors; ++v) {
      const V total = load(stack.data() + (v * kWidth<T>));
      store(lanes < kLanes ? apply<kMerge>(total, start, start) : total, result + places[v]);
    }
  }

  void leaf_across(const T* a, const T* b, Index count, Index width, T* result) const {
    constexpr Index kLine = kAcross<T>;
    const bool parks = call_.resume || call_.suspend;
    std::array<T, kLanes * kLine> own_lanes;
    T* const lanes = parks ? parked_ : own_lanes.data();
    const V start = splat<V>(kLaneStart<kOp, T>);
    const Index step_a = call_.stride(1, terms_);
    const Index step_b = call_.stride(kSecond, terms_);
    const Index stride_a = call_.stride(1, results_);
    const Index stride_b = call_.stride(kSecond, results_);
    const Index started = call_.resume ? 0 : kLanes;  // Terms from here on find their lane set.
    std::array<T, kLine> copy_a;
    std::array<T, kLine> copy_b;
    for (Index i = 0; i < count; ++i) {
      const T* const x = adjacent<1>(a + (i * step_a), stride_a, width, copy_a);
      const T* const y = kSecond == 1 ? x : adjacent<2>(b + (i * step_b), stride_b, width, copy_b);
      T* const lane = lanes + ((i % kLanes) * kLine);
#pragma GCC unroll 4
      for (Index v = 0; v < kLine; v += kWidth<T>) {
        const V before = i < started ? start : load(lane + v);
        store(accumulate<kOp>(before, load(x + v), load(y + v)), lane + v);
      }
    }
    if (call_.suspend) return;
    // Lanes without terms are skipped. All they could do is turn a total of -0 into +0, and joining
    // one of them at the end does the same.
    const Index used = call_.resume ? kLanes : std::min(kLanes, count);
    for (Index half = kLanes / 2; half > 0; half /= 2) {
      const Index pairs = std::min(half, used - half);
      if (pairs > 0) merge_into<kMerge>(lanes, lanes + (half * kLine), pairs * kLine);
    }
    for (Index v = 0; v < kLine; v += kWidth<T>) {
      const V total = load(lanes + v);
      store(used < kLanes ? apply<kMerge>(total, start, start) : total, result + v);
    }
  }

  const Call& call_;
  int terms_, results_;  // The last two axes.
  T* parked_;
  PerAxis position_{};
};

template <class T>
void reduce(const Call& call) {
  if (call.instruction->op == Op::sum) return ReduceRun<Op::sum, T>(call).run();
  if (call.instruction->op == Op::dot) return ReduceRun<Op::dot, T>(call).run();
  ReduceRun<Op::max, T>(call).run();
}

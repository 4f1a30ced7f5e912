// A batch of small matrix products that lie side by side in memory, as the rows of a tile do. Each
// lane of a vector works on a matrix of its own.

/// The block of results that is held in registers.
inline constexpr int kBatchTall = kRegisters == 16 ? 4 : 6, kBatchWide = kRegisters == 16 ? 3 : 4;

/// The axis of the results along which a block is tall: the one that wastes less.
inline int tall_axis(const Call& call) {
  const auto padded = [&](int axis) {
    return round_up(call.extent[axis], kBatchTall) * round_up(call.extent[1 - axis], kBatchWide);
  };
  return padded(0) <= padded(1) ? 0 : 1;
}

/// The lines of one operand that a block needs. Past its last, they repeat that one.
template <class T, int kCount, bool kShared>
struct BatchLines {
  BatchLines(const Call& call, int axis, Index first, Index lane)
      : data(call.pointer<T>(1 + axis) + (kShared ? 0 : lane)), step(call.stride(1 + axis, 2)) {
    for (int i = 0; i < kCount; ++i) {
      const Index line = std::min(first + i, call.extent[axis] - 1);
      offsets[i] = line * call.stride(1 + axis, axis);
      results[i] = line * call.stride(0, axis);
    }
  }

  [[nodiscard, gnu::always_inline]] Vector<T> at(int line, Index term) const {
    const T* const from = data + (term * step) + offsets[line];
    return kShared ? splat<Vector<T>>(*from) : load(from);
  }

  const T* data;
  Index step;
  std::array<Index, kCount> offsets, results;
};

template <class T, class Tall, class Wide>
[[gnu::always_inline]] inline void batch_block(const Call& call, const Tall& tall, const Wide& wide,
                                               T* result) {
  constexpr int kCount = kBatchTall * kBatchWide;
  const Index terms = call.extent[2], length = call.instruction->leaf;
  const Index leaves = terms <= length ? 1 : ceil_div(terms, length);
  alignas(kCacheLine) std::array<T, kMaxTreeDepth * kSlotSize<T>> stack;
  for (Index leaf = 0; leaf < leaves; ++leaf) {
    Registers<Vector<T>, kCount> sums;
#pragma GCC unroll 32
    for (auto& sum : sums) sum = splat<Vector<T>>(0);
    const Index end = std::min(terms, (leaf + 1) * length);
    for (Index term = leaf * length; term < end; ++term) {
#pragma GCC unroll 32
      for (int i = 0; i < kCount; ++i)
        sums[i] = fma(tall.at(i / kBatchWide, term), wide.at(i % kBatchWide, term), sums[i]);
    }
    T* slot = stack.data() + (tree_slot(leaf) * kSlotSize<T>);
    for (int left = tree_merges(leaf, leaves); left > 0; --left) {
      slot -= kSlotSize<T>;
#pragma GCC unroll 32
      for (int i = 0; i < kCount; ++i) sums[i] = load(slot + (i * kWidth<T>)) + sums[i];
    }
#pragma GCC unroll 32
    for (int i = 0; i < kCount; ++i) {
      store(sums[i], leaf + 1 < leaves
                         ? slot + (i * kWidth<T>)
                         : result + tall.results[i / kBatchWide] + wide.results[i % kBatchWide]);
    }
  }
}

/// A shared operand is the same throughout the batch. A short tile has room for whole vectors.
template <class T, bool kTallShared, bool kWideShared>
void across_batch(const Call& call) {
  const int axis = tall_axis(call);
  const auto run_block = [&](Index down, Index across) {
    for (Index lane = 0; lane < call.extent[3]; lane += kWidth<T>) {
      batch_block(call, BatchLines<T, kBatchTall, kTallShared>(call, axis, down, lane),
                  BatchLines<T, kBatchWide, kWideShared>(call, 1 - axis, across, lane),
                  call.pointer<T>(0) + lane);
    }
  };
  // The larger operand goes by once.
  const Index talls = ceil_div(call.extent[axis], kBatchTall);
  const Index wides = ceil_div(call.extent[1 - axis], kBatchWide);
  const bool tall_outside =
      kWideShared || (!kTallShared && talls * kBatchTall > wides * kBatchWide);
  for (Index outer = 0; outer < (tall_outside ? talls : wides); ++outer) {
    for (Index inner = 0; inner < (tall_outside ? wides : talls); ++inner) {
      run_block((tall_outside ? outer : inner) * kBatchTall,
                (tall_outside ? inner : outer) * kBatchWide);
    }
  }
}

/// That kernel, or null if the product does not suit it.
template <class T>
Kernel batch_kernel(const Call& call) {
  if (call.instruction->batch_rank != 1 || call.instruction->row_axis != 3) return nullptr;
  const auto is_shared = [&](int operand) { return call.stride(operand, 3) == 0; };
  for (int k = 0; k < 3; ++k) {
    const bool side_by_side = call.operands[k].space == Space::tile && call.stride(k, 3) == 1;
    if (!side_by_side && (k == 0 || !is_shared(k))) return nullptr;
  }
  const bool tall = is_shared(1 + tall_axis(call)), wide = is_shared(2 - tall_axis(call));
  if (tall) return wide ? nullptr : across_batch<T, true, false>;
  return wide ? across_batch<T, false, true> : across_batch<T, false, false>;
}

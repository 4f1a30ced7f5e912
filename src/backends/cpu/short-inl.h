// Kernels for short instructions of the plainest shapes, such as an optimiser's on a few hundred
// variables. The general ones would take longer to set up than these take to run.

/// For `kRows` rows, joins the lanes of vector `kFirst` and of every `kStep`th after it. The tree
/// is walked depth first, so that few are held, and the rows share each load of `b`.
template <int kRows, Index kFirst, Index kStep, class T>
[[gnu::always_inline]] inline void join_lanes(const T* a, Index a_row, const T* b, Index count,
                                              Vector<T>* sums) {
  if constexpr (kStep * kWidth<T> == kLanes) {
    for (int r = 0; r < kRows; ++r) sums[r] = splat<Vector<T>>(0);
    for (Index i = kFirst * kWidth<T>; i < count; i += kLanes) {
#pragma GCC unroll 4
      for (int r = 0; r < kRows; ++r)
        sums[r] = fma(load(a + (r * a_row) + i), load(b + i), sums[r]);
    }
  } else {
    Registers<Vector<T>, kRows> others;
    join_lanes<kRows, kFirst, 2 * kStep>(a, a_row, b, count, sums);
    join_lanes<kRows, kFirst + kStep, 2 * kStep>(a, a_row, b, count, others);
#pragma GCC unroll 4
    for (int r = 0; r < kRows; ++r) sums[r] = sums[r] + others[r];
  }
}

/// Rows of one leaf, in whole vectors, each by the same vector. The last `kRows` may overlap those
/// before them.
template <int kRows, class T>
void short_dots(const Call& call) {
  const Index step = call.stride(1, 0);
  const Index last = call.extent[0] - kRows;
  for (Index row = 0;; row = std::min(row + kRows, last)) {
    Registers<Vector<T>, kRows> sums;
    join_lanes<kRows, 0, 1>(call.pointer<T>(1) + (row * step), step, call.pointer<T>(2),
                            call.extent[1], sums);
#pragma GCC unroll 4
    for (int r = 0; r < kRows; ++r) call.pointer<T>(0)[row + r] = merge_lanes<Op::add, T>(sums[r]);
    if (row == last) break;
  }
}

template <class T>
void few_short_dots(const Call& call) {
  for (Index row = 0; row < call.extent[0]; ++row) {
    LeafLanes<Op::dot, T> lanes(nullptr);
    lanes.add(call.pointer<T>(1) + (row * call.stride(1, 0)), call.pointer<T>(2), call.extent[1]);
    call.pointer<T>(0)[row] = lanes.total();
  }
}

/// `kVectors` vectors of a row times a matrix.
template <int kVectors, class T>
[[gnu::always_inline]] inline void combine_rows(const Call& call, Index first) {
  const Index step = call.stride(2, 2);
  const T* b = call.pointer<T>(2) + first;
  Registers<Vector<T>, kVectors> sums;
  for (auto& sum : sums) sum = splat<Vector<T>>(0);
  for (const T factor : std::span(call.pointer<T>(1), call.extent[2])) {
#pragma GCC unroll 16
    for (int v = 0; v < kVectors; ++v) {
      sums[v] = fma(splat<Vector<T>>(factor), load(b + (v * kWidth<T>)), sums[v]);
    }
    b += step;
  }
  T* const result = call.pointer<T>(0) + first;
#pragma GCC unroll 16
  for (int v = 0; v < kVectors; ++v) store(sums[v], result + (v * kWidth<T>));
}

/// A row of one leaf times a matrix. The last block may overlap the one before it.
template <int kVectors, class T>
void short_product(const Call& call) {
  const Index last = call.extent[1] - (kVectors * kWidth<T>);
  for (Index first = 0; first < last; first += kVectors * kWidth<T>)
    combine_rows<kVectors, T>(call, first);
  combine_rows<kVectors, T>(call, last);
}

/// One of the above, or null if none suits.
template <class T>
Kernel short_kernel(const Call& call) {
  const Instruction& instruction = *call.instruction;
  if (instruction.row_axis >= 0) return nullptr;
  const auto has_strides = [&](int operand, std::initializer_list<Index> strides) {
    return std::ranges::equal(strides,
                              std::span(call.operands[operand].stride).first(strides.size()),
                              [](Index wanted, Index own) { return wanted < 0 || wanted == own; });
  };
  const Index length = instruction.extent[instruction.rank - 1];
  const bool whole_vectors = length % kWidth<T> == 0;
  if (length > instruction.leaf) return nullptr;
  if (instruction.op == Op::dot && instruction.rank == 2 && whole_vectors && has_strides(0, {1}) &&
      has_strides(1, {-1, 1}) && has_strides(2, {instruction.extent[0] == 1 ? -1 : 0, 1})) {
    return instruction.extent[0] >= 3 ? short_dots<3, T> : few_short_dots<T>;
  }
  if (instruction.op != Op::matmul || instruction.extent[0] != 1 || !has_strides(0, {-1, 1}) ||
      !has_strides(1, {-1, -1, 1}) || !has_strides(2, {-1, 1})) {
    return nullptr;
  }
  // Nine chains hide the latency of an FMA.
  const Index vectors = instruction.extent[1] / kWidth<T>;
  if (vectors == 0) return nullptr;
  return vectors >= 9 ? short_product<9, T> : short_product<1, T>;
}

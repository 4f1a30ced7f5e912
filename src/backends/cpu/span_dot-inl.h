// The dot product of two arrays, with no instruction to set up.

/// `padding`, with its first `count` lanes from memory. A copy would stall the next load.
template <int kLane = 0, class T>
[[gnu::always_inline]] inline Vector<T> load_some(const T* from, Index count, Vector<T> padding) {
  if constexpr (kLane + 1 < kWidth<T>) {
    if (kLane < count)
      return load_some<kLane + 1>(from, count,
                                  splice<kLane>(padding, splat<Vector<T>>(from[kLane])));
  }
  return padding;
}

/// The last leaf, of any length. Its ragged end is padded with -0 times +0, which changes no lane.
template <class T>
[[gnu::always_inline]] inline T last_leaf_dot(const T* a, const T* b, Index count) {
  const Index whole = count & -kWidth<T>;
  const Vector<T> end_a = load_some(a + whole, count - whole, splat<Vector<T>>(-T{0}));
  const Vector<T> end_b = load_some(b + whole, count - whole, splat<Vector<T>>(0));
  LeafLanes<Op::dot, T> leaf(nullptr);
  for (; count >= kLanes; count -= kLanes, a += kLanes, b += kLanes) leaf.add_round(a, b, kLanes);
#pragma GCC unroll 32
  for (Index v = 0; v < kLanes / kWidth<T>; ++v) {
    if ((v + 1) * kWidth<T> <= count) {
      leaf.lanes[v] = fma(load(a + (v * kWidth<T>)), load(b + (v * kWidth<T>)), leaf.lanes[v]);
    } else if (v * kWidth<T> < count) {
      leaf.lanes[v] = fma(end_a, end_b, leaf.lanes[v]);
    }
  }
  return leaf.total();
}

/// Reading the float mode waits for all arithmetic in flight. At the start or the end of a call
/// that takes a quarter of the time of 1,000 terms. Among the leaves it is hidden.
template <class T>
T span_dot(const T* a, const T* b, Index count) {
  constexpr T kRefusal = std::numeric_limits<T>::quiet_NaN();
  if (count <= kLeaf && !is_default_control(read_control())) return kRefusal;
  std::array<T, kMaxTreeDepth> stack;
  T* top = stack.data();
  for (Index leaf = 0; count > kLeaf; ++leaf, count -= kLeaf, a += kLeaf, b += kLeaf) {
    LeafLanes<Op::dot, T> lanes(nullptr);
#pragma GCC unroll 2
    for (Index i = 0; i < kLeaf; i += kLanes) lanes.add_round(a + i, b + i, kLanes);
    if (leaf == 0 && !is_default_control(read_control())) return kRefusal;
    T total = lanes.total();
    for (Index done = leaf; (done & 1) != 0; done >>= 1) total = *--top + total;
    *top++ = total;
  }
  T total = last_leaf_dot(a, b, count);
  while (top != stack.data()) total = *--top + total;
  return total;
}

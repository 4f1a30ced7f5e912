// The dot product of two arrays, with no instruction to set up.

/// The last leaf, of any length. Its ragged end is padded with -0 times +0, which changes no lane.
template <class T>
inline T last_leaf_dot(const T* a, const T* b, Index count) {
  LeafLanes<Op::dot, T> lanes(nullptr);
  if (count % kWidth<T> == 0) {
    lanes.add(a, b, count);
    return lanes.total();
  }
  const Index whole = count & -kLanes;
  Registers<T, kLanes> rest_a;
  Registers<T, kLanes> rest_b;
  for (Index i = 0; i < kLanes; i += kWidth<T>) {
    store(splat<Vector<T>>(-T{0}), rest_a + i);
    store(splat<Vector<T>>(0), rest_b + i);
  }
  gather(a + whole, 1, count - whole, rest_a);
  gather(b + whole, 1, count - whole, rest_b);
  lanes.add(a, b, whole);
  lanes.add_round(rest_a, rest_b, kLanes);
  return lanes.total();
}

template <class T>
double span_dot(const void* first, const void* second, Index count) {
  const T* a = static_cast<const T*>(first);
  const T* b = static_cast<const T*>(second);
  std::array<T, kMaxTreeDepth> stack;
  int depth = 0;
  for (Index leaf = 0; count > kLeaf; ++leaf, count -= kLeaf, a += kLeaf, b += kLeaf) {
    LeafLanes<Op::dot, T> lanes(nullptr);
#pragma GCC unroll 2
    for (Index i = 0; i < kLeaf; i += kLanes) lanes.add_round(a + i, b + i, kLanes);
    T total = lanes.total();
    for (Index done = leaf; done % 2 == 1; done /= 2) total = stack[--depth] + total;
    stack[depth++] = total;
  }
  T total = last_leaf_dot(a, b, count);
  while (depth > 0) total = stack[--depth] + total;
  return total;
}

#include "backends/reference/reference.h"

#include <algorithm>
#include <utility>

#include "backends/reference/maps.h"
#include "backends/reference/parts.h"
#include "backends/scalar_elementwise.h"
#include "core/float_control.h"

namespace samebits::detail {
namespace {

using namespace scalar;
#include "backends/sparse-inl.h"
#include "graph/primitives.h"

template <class T>
T evaluate(Op op, T a, T b, T c) {
  static constexpr auto kTable = []<int... kOps>(std::integer_sequence<int, kOps...>) {
    return std::array{+[](T x, T y, T z) { return apply<static_cast<Op>(kOps)>(x, y, z); }...};
  }(std::make_integer_sequence<int, kFloatOpCount>());
  return kTable[static_cast<std::size_t>(op)](a, b, c);
}

// The terms of one result, in one operand.
template <class T>
struct Terms {
  const T* first;
  Index stride;

  T operator[](Index i) const { return first[i * stride]; }
};

template <Op kOp, class T>
T leaf_in_lanes(Terms<T> a, Terms<T> b, Index begin, Index end) {
  std::array<T, kLanes> lanes{};
  lanes.fill(kLaneStart<kOp, T>);
  for (Index i = begin; i < end; ++i)
    lanes[i % kLanes] = accumulate<kOp>(lanes[i % kLanes], a[i], b[i]);
  for (Index half = kLanes / 2; half > 0; half /= 2) {
    for (Index i = 0; i < half; ++i)
      lanes[i] = apply<merge_op(kOp), T>(lanes[i], lanes[i + half], 0);
  }
  return lanes[0];
}

template <class T>
T leaf_in_chain(Terms<T> a, Terms<T> b, Index begin, Index end) {
  T chain = 0;
  for (Index i = begin; i < end; ++i) chain = fma(a[i], b[i], chain);
  return chain;
}

template <class T>
T tree_of_leaves(Op op, Terms<T> a, Terms<T> b, Index count, Index length) {
  auto* leaf_of = op == Op::sum ? leaf_in_lanes<Op::sum, T> : leaf_in_lanes<Op::dot, T>;
  if (op == Op::max) leaf_of = leaf_in_lanes<Op::max, T>;
  if (op == Op::matmul) leaf_of = leaf_in_chain<T>;
  std::array<T, kMaxTreeDepth> stack{};
  walk_tree(
      ceil_div(count, length),
      [&](Index leaf, int slot) {
        stack[slot] = leaf_of(a, b, leaf * length, std::min(count, (leaf + 1) * length));
      },
      [&](int slot) { stack[slot] = evaluate<T>(merge_op(op), stack[slot], stack[slot + 1], 0); });
  return stack[0];
}

template <class T>
void reduce(const Call& call) {
  const Instruction& instruction = *call.instruction;
  const int axis = instruction.rank - 1;
  const int last = instruction.operand_count - 1;
  PerAxis position{};
  do {
    const Terms<T> a{&element<T>(call, 1, position), call.stride(1, axis)};
    const Terms<T> b{&element<T>(call, last, position), call.stride(last, axis)};
    element<T>(call, 0, position) =
        tree_of_leaves(instruction.op, a, b, call.extent[axis], instruction.leaf);
  } while (advance(position, call.extent, axis));
}

template <class T>
void gram(const Call& call) {
  const Index columns = call.instruction->limit, terms = call.extent[2];
  const Index leaf = call.instruction->leaf;
  const auto x = [&](Index row, Index column) -> T {
    return column < columns ? element<T>(call, 1, {column, 0, row}) : (column == columns ? 1 : 0);
  };
  PerAxis at{};
  do {
    std::array<T, kMaxTreeDepth> stack{};
    const auto chain = [&](Index number, int slot) {
      stack[slot] = 0;
      for (Index row = number * leaf; row < std::min(terms, (number + 1) * leaf); ++row) {
        const T weight = element<T>(call, 2, {0, 0, row});
        if (weight != 0) stack[slot] = fma(x(row, at[0]) * weight, x(row, at[1]), stack[slot]);
      }
    };
    if (at[0] <= at[1])
      walk_tree(ceil_div(terms, leaf), chain, [&](int slot) { stack[slot] += stack[slot + 1]; });
    element<T>(call, 0, at) = stack[0];
  } while (advance(at, call.extent, 2));
}

template <class T>
T span_dot(const T* a, const T* b, Index count) {
  if (!is_default_control(read_control())) return std::numeric_limits<T>::quiet_NaN();
  return tree_of_leaves<T>(Op::dot, {a, 1}, {b, 1}, count, kLeaf);
}

}  // namespace

KernelSet reference_kernels() {
  KernelSet set{.isa = "scalar",
                .tile_policy = {.cache_bytes = 0, .split_leaves = false},
                .span_dots = {span_dot<double>, span_dot<float>}};
  set.for_floats([]<class T>(T, TypedKernels& kernels) {
    set_map_kernels<T, evaluate<T>>(kernels);
    kernels[Kind::reduce] = kernels[Kind::matmul] = {reduce<T>};
    kernels[Kind::sparse] = {sparse<T>};
    kernels[Kind::gram] = {gram<T>};
  });
  add_reference_factors(set);
  add_reference_integers(set);
  add_reference_sequences(set);
  return set;
}

}  // namespace samebits::detail

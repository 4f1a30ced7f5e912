#include "backends/reference/reference.h"

#include <algorithm>
#include <utility>

#include "core/float_control.h"
#include "math/scalar.h"

namespace samebits::detail {
namespace {

using namespace scalar;
#include "backends/elementwise-inl.h"
#include "backends/sparse-inl.h"
#include "graph/primitives.h"

template <class T>
T evaluate(Op op, T a, T b, T c) {
  static constexpr auto kTable = []<int... kOps>(std::integer_sequence<int, kOps...>) {
    return std::array{+[](T x, T y, T z) { return apply<static_cast<Op>(kOps)>(x, y, z); }...};
  }(std::make_integer_sequence<int, kMapOpCount>());
  return kTable[static_cast<std::size_t>(op)](a, b, c);
}

template <class T>
T& element(const Call& call, int operand, const PerAxis& position) {
  const Index offset = offset_of(position, call.operands[operand].stride, call.instruction->rank);
  return call.pointer<T>(operand)[offset];
}

template <class T>
void map(const Call& call) {
  const Instruction& instruction = *call.instruction;
  T* const values = reinterpret_cast<T*>(call.workspace);
  PerAxis position{};
  do {
    for (int i = 1; i < instruction.operand_count; ++i) values[i] = element<T>(call, i, position);
    for (const auto& [op, result, from] : std::span(call.steps, instruction.step_count)) {
      values[result] = evaluate(op, values[from[0]], values[from[1]], values[from[2]]);
    }
    element<T>(call, 0, position) = values[0];
  } while (advance(position, call.extent, instruction.rank));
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
void cholesky(const Call& call) {
  const Index size = call.extent[1];
  const auto least = static_cast<T>(call.instruction->number);
  for (Index batch = 0; batch < call.extent[0]; ++batch) {
    const auto u = [&](Index row, Index column) -> T& {
      return element<T>(call, 0, {batch, row, column});
    };
    for (Index i = 0; i < size; ++i) {
      for (Index j = 0; j < i; ++j) u(i, j) = 0;
      for (Index j = i; j < size; ++j) {
        T rest = element<T>(call, 1, {batch, i, j});
        for (Index k = 0; k < i; ++k) rest = fma(-u(k, i), u(k, j), rest);
        u(i, j) = j == i ? sqrt(maximum(rest, least)) : rest / u(i, i);
      }
    }
  }
}

template <class T>
void substitute(const Call& call) {
  const Index size = call.extent[1];
  const auto nth = [&](Index n) { return call.instruction->upper ? size - 1 - n : n; };
  for (Index batch = 0; batch < call.extent[0]; ++batch) {
    for (Index n = 0; n < size; ++n) {
      const Index i = nth(n);
      T rest = element<T>(call, 2, {batch, i});
      for (Index m = 0; m < n; ++m) {
        const Index j = nth(m);
        rest = fma(-element<T>(call, 0, {batch, j}), element<T>(call, 1, {batch, i, j}), rest);
      }
      element<T>(call, 0, {batch, i}) = rest / element<T>(call, 1, {batch, i, i});
    }
  }
}

// Gaussian elimination, whose pivot is the first of the largest in its column.
template <class T>
void solve(const Call& call) {
  const Index size = call.extent[1];
  const Index sides = call.extent[2];
  for (Index batch = 0; batch < call.extent[0]; ++batch) {
    // The matrix, with the right sides after it.
    const auto m = [&](Index row, Index column) -> T& {
      return column < size ? reinterpret_cast<T*>(call.workspace)[(row * size) + column]
                           : element<T>(call, 0, {batch, row, column - size});
    };
    for (Index i = 0; i < size; ++i) {
      for (Index j = 0; j < size; ++j) m(i, j) = element<T>(call, 1, {batch, i, j});
      for (Index j = 0; j < sides; ++j) m(i, size + j) = element<T>(call, 2, {batch, i, j});
    }
    for (Index k = 0; k < size; ++k) {
      Index pivot = k;
      for (Index i = k + 1; i < size; ++i) pivot = abs(m(pivot, k)) < abs(m(i, k)) ? i : pivot;
      for (Index j = k; j < size + sides; ++j) std::swap(m(k, j), m(pivot, j));
      for (Index i = k + 1; i < size; ++i) {
        const T factor = m(i, k) / m(k, k);
        for (Index j = k + 1; j < size + sides; ++j) m(i, j) = fma(-factor, m(k, j), m(i, j));
      }
    }
    for (Index i = size - 1; i >= 0; --i) {
      for (Index j = size; j < size + sides; ++j) {
        for (Index k = i + 1; k < size; ++k) m(i, j) = fma(-m(i, k), m(k, j), m(i, j));
        m(i, j) /= m(i, i);
      }
    }
  }
}

template <class T>
T span_dot(const T* a, const T* b, Index count) {
  if (!is_default_control(read_control())) return std::numeric_limits<T>::quiet_NaN();
  return tree_of_leaves<T>(Op::dot, {a, 1}, {b, 1}, count, kLeaf);
}

template <class T>
void merge(Op op, std::byte* left, const std::byte* right, Index count) {
  T* const into = reinterpret_cast<T*>(left);
  const T* const from = reinterpret_cast<const T*>(right);
  for (Index i = 0; i < count; ++i) into[i] = evaluate<T>(op, into[i], from[i], 0);
}

Workspace prepare(Call& call, Kernel& /*kernel*/) {
  const Instruction& instruction = *call.instruction;
  const Index count = instruction.op == Op::solve
                          ? call.extent[1] * call.extent[1]
                          : instruction.operand_count + instruction.temporaries;
  return {count * size_of(instruction.dtype)};
}

template <class T>
constexpr TypedKernels kKernels = {.map = map<T>,
                                   .reduce = reduce<T>,
                                   .sparse = sparse<T>,
                                   .gram = gram<T>,
                                   .matmul = reduce<T>,
                                   .cholesky = cholesky<T>,
                                   .substitute = substitute<T>,
                                   .solve = solve<T>,
                                   .merge = merge<T>,
                                   .prepare = prepare};

}  // namespace

KernelSet reference_kernels() {
  return {"scalar",
          {.cache_bytes = 0, .split_leaves = false},
          {kKernels<double>, kKernels<float>},
          {span_dot<double>, span_dot<float>}};
}

}  // namespace samebits::detail

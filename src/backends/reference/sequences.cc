// Gather and scatter, the cumulative primitives, and sorting.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "backends/reference/parts.h"
#include "backends/running_totals.h"
#include "core/interruption.h"

namespace samebits::detail {
namespace {

Index place_of_index(const Call& call, int operand, const PerAxis& position) {
  return indexed_offset(element<Index>(call, operand, position), call.instruction->limit,
                        call.instruction->pitch);
}

template <class Own>
void gather(const Call& call) {
  using T = ByteIfBool<Own>;
  const T fill = convert_number<Own>(call.instruction->number);
  PerAxis position{};
  do {
    const Index place = place_of_index(call, 2, position);
    element<T>(call, 0, position) = place < 0 ? fill : (&element<T>(call, 1, position))[place];
  } while (advance(position, call.extent, call.instruction->rank));
}

// The terms for one place differ in one axis of the loops alone, so they come in index order.
template <class T>
void scatter(const Call& call) {
  PerAxis position{};
  do {
    const Index place = place_of_index(call, 1, position);
    if (place < 0) continue;
    T& total = (&element<T>(call, 0, position))[place];
    const T term = element<T>(call, 2, position);
    with_scatter_op(call.instruction->op, [&](auto op) { total = with_term<op()>(total, term); });
  } while (advance(position, call.extent, call.instruction->rank));
}

// One operand's elements along the instruction's own axis.
template <class T>
auto sequence_at(const Call& call, int operand, const PerAxis& position, bool from_end) {
  const int axis = call.instruction->rank - 1;
  return [first = &element<T>(call, operand, position), stride = call.stride(operand, axis),
          last = call.extent[axis] - 1,
          from_end](Index i) -> T& { return first[(from_end ? last - i : i) * stride]; };
}

// Turns the terms from `begin` to `end` into their running totals.
template <Op kOp, class Sequence>
// NOLINTNEXTLINE(misc-no-recursion)
void accumulate(const Sequence& x, Index begin, Index end) {
  if (kOp != Op::cumsum || end - begin <= kCumsumChain) {
    for (Index i = begin + 1; i < end; ++i) x(i) = with_term<kOp>(x(i - 1), x(i));
    return;
  }
  const Index part = cumsum_part(end - begin);
  for (Index start = begin; start < end; start += part) {
    const Index stop = std::min(end, start + part);
    accumulate<kOp>(x, start, stop);
    for (Index i = start; start > begin && i < stop; ++i) x(i) = with_term<kOp>(x(start - 1), x(i));
  }
}

template <class T>
void cumulate(const Call& call, const PerAxis& position, Index count) {
  const auto terms = sequence_at<T>(call, 1, position, call.instruction->upper);
  const auto totals = sequence_at<T>(call, 0, position, call.instruction->upper);
  for (Index i = 0; i < count; ++i) totals(i) = terms(i);
  with_op<Op::cumsum, Op::cumprod, Op::cummax>(
      call.instruction->op, [&](auto op) { accumulate<op()>(totals, 0, count); });
}

template <class T>
bool comes_before(const Call& call, const PerAxis& position, Index i, Index j) {
  const auto x = sequence_at<T>(call, 1, position, false);
  const auto is_less = [](T a, T b) { return a < b || (!std::isnan(a) && std::isnan(b)); };
  if (!is_less(x(i), x(j)) && !is_less(x(j), x(i))) return i < j;
  return is_less(x(i), x(j)) != call.instruction->upper;
}

std::span<Index> sorted_positions(const Call& call, const PerAxis& position, Index count) {
  const auto is_before = with_real_type(call.operands[1].dtype,
                                        []<class T>(T) { return &comes_before<ByteIfBool<T>>; });
  const std::span order(reinterpret_cast<Index*>(call.workspace), count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](Index i, Index j) { return is_before(call, position, i, j); });
  return order;
}

void argsort(const Call& call, const PerAxis& position, Index count) {
  const auto result = sequence_at<Index>(call, 0, position, false);
  for (Index i = 0; const Index from : sorted_positions(call, position, count)) result(i++) = from;
}

template <class T>
void sort(const Call& call, const PerAxis& position, Index count) {
  const auto x = sequence_at<T>(call, 1, position, false);
  const auto result = sequence_at<T>(call, 0, position, false);
  for (Index i = 0; const Index from : sorted_positions(call, position, count))
    result(i++) = x(from);
}

template <class T>
void sequence(const Call& call) {
  const int axis = call.instruction->rank - 1;
  const Op op = call.instruction->op;
  const auto run = op == Op::argsort ? argsort : (op == Op::sort ? sort<T> : cumulate<T>);
  PerAxis position{};
  do {
    run(call, position, call.extent[axis]);
  } while (advance(position, call.extent, axis) && !interrupted());
}

Workspace prepare_sequence(Call& call, Kernel& /*kernel*/) {
  if (call.instruction->op != Op::argsort && call.instruction->op != Op::sort) return {};
  return {call.extent[call.instruction->rank - 1] * Index{sizeof(Index)}};
}

}  // namespace

void add_reference_sequences(KernelSet& set) {
  set.for_all_types([]<class T>(T, TypedKernels& kernels) {
    kernels[Kind::gather] = {gather<T>};
    kernels[Kind::scatter] = {scatter<ByteIfBool<T>>};
    kernels[Kind::sequence] = {sequence<ByteIfBool<T>>, prepare_sequence};
  });
}

}  // namespace samebits::detail

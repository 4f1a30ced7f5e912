#include "backends/host/shared_kernels.h"

#include <algorithm>
#include <cstring>
#include <tuple>
#include <utility>

namespace samebits::detail {
namespace {

// The innermost axis of one operand.
template <class T>
struct Line {
  T* first;
  Index stride;

  T& operator[](Index i) const { return first[i * stride]; }
};

// Calls `body(length, one line of each operand...)` for every line of the loop nest.
template <class... T, class Body>
void for_each_line(const Call& call, const Body& body) {
  const int inner = call.instruction->rank - 1;
  const int outer = std::max(0, inner - 1);
  Index lines = inner == 0 ? 1 : call.extent[outer];
  Index length = call.extent[inner];
  [&]<int... kOperand>(std::integer_sequence<int, kOperand...> /*operands*/) {
    const std::array step = {call.stride(kOperand, outer)...};
    const std::array stride = {call.stride(kOperand, inner)...};
    // The rows of a full tile go on where the line before them ends.
    if (((step[kOperand] == length * stride[kOperand]) && ...)) length *= std::exchange(lines, 1);
    PerAxis position{};
    do {
      const std::tuple first = {call.pointer<T>(kOperand) +
                                offset_of(position, call.operands[kOperand].stride, outer)...};
      for (Index line = 0; line < lines; ++line) {
        body(length,
             Line<T>{std::get<kOperand>(first) + (line * step[kOperand]), stride[kOperand]}...);
      }
    } while (advance(position, call.extent, outer));
  }(std::make_integer_sequence<int, sizeof...(T)>());
}

template <class To>
void convert(const Call& call) {
  with_real_type(call.operands[1].dtype, [&]<class From>(From) {
    for_each_line<To, From>(call, [](Index length, Line<To> to, Line<From> from) {
      for (Index i = 0; i < length; ++i) to[i] = convert_number<To>(from[i]);
    });
  });
}

auto indexed(const Instruction& instruction) {
  return [limit = instruction.limit, pitch = instruction.pitch](Index index) {
    return indexed_offset(index, limit, pitch);
  };
}

template <class T>
void gather_by_index(const Call& call) {
  const auto place = indexed(*call.instruction);
  const T fill = convert_number<T>(call.instruction->number);
  for_each_line<T, T, Index>(
      call, [=](Index length, Line<T> to, Line<T> from, Line<Index> indices) {
        if (const Index same = place(indices[0]); indices.stride == 0 && same >= 0) {
          if (to.stride == 1 && from.stride == 1) {
            std::memcpy(to.first, from.first + same, length * sizeof(T));
            return;
          }
          for (Index i = 0; i < length; ++i) to[i] = (&from[i])[same];
          return;
        }
        for (Index i = 0; i < length; ++i) {
          const Index offset = place(indices[i]);
          to[i] = offset < 0 ? fill : (&from[i])[offset];
        }
      });
}

template <class T>
void scatter_by_index(const Call& call) {
  const auto place = indexed(*call.instruction);
  for_each_line<T, Index, T>(
      call, [=](Index length, Line<T> to, Line<Index> indices, Line<T> terms) {
        if (const Index same = place(indices[0]); indices.stride == 0 && same >= 0) {
          if (to.stride == 1 && terms.stride == 1) {
            T* const __restrict sums = to.first + same;
            for (Index i = 0; i < length; ++i) sums[i] += terms.first[i];
            return;
          }
          for (Index i = 0; i < length; ++i) (&to[i])[same] += terms[i];
          return;
        }
        for (Index i = 0; i < length; ++i) {
          if (const Index offset = place(indices[i]); offset >= 0) (&to[i])[offset] += terms[i];
        }
      });
}

// Unsigned arithmetic wraps, and has the bits of the signed. Its order cannot matter.
template <class T>
void integer_dot(const Call& call) {
  using U = std::make_unsigned_t<T>;
  for_each_line<U, U, U>(call, [&](Index length, Line<U> result, Line<U> a, Line<U> b) {
    U total = call.resume ? *result.first : 0;
    for (Index i = 0; i < length; ++i) total += a[i] * b[i];
    *result.first = total;
  });
}

template <class T>
void integer_merge(Op /*op*/, std::byte* left, const std::byte* right, Index count) {
  using U = std::make_unsigned_t<T>;
  for (Index i = 0; i < count; ++i)
    reinterpret_cast<U*>(left)[i] += reinterpret_cast<const U*>(right)[i];
}

}  // namespace

KernelSet with_shared_kernels(KernelSet set) {
  set.for_all_types([]<class T>(T, TypedKernels& kernels) {
    kernels[Kind::convert] = {convert<T>};
    kernels[Kind::gather] = {gather_by_index<T>};
    if constexpr (std::is_floating_point_v<T>) {
      kernels[Kind::scatter] = {scatter_by_index<T>};
    } else {
      kernels[Kind::map] = {convert<T>};  // Every step of theirs is a copy.
      if constexpr (sizeof(T) >= 4) {
        kernels[Kind::reduce] = {integer_dot<T>};
        kernels.merge = integer_merge<T>;
      }
    }
  });
  return set;
}

}  // namespace samebits::detail

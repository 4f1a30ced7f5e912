// Arithmetic on integers, and conversions.
#include <bit>

#include "backends/integer_arithmetic.h"
#include "backends/reference/maps.h"
#include "backends/reference/parts.h"

namespace samebits::detail {
namespace {

// No order can change the result.
template <class T>
void reduce(const Call& call) {
  const Op op = call.instruction->op;
  const int axis = call.instruction->rank - 1;
  PerAxis position{};
  do {
    T& total = element<T>(call, 0, position);
    T term = element<T>(call, 1, position);
    if (op == Op::dot)
      term = evaluate_integers<T>(Op::multiply, term, element<T>(call, 2, position), 0);
    total = position[axis] == 0 && !call.resume
                ? term
                : evaluate_integers<T>(merge_op(op), total, term, 0);
  } while (advance(position, call.extent, axis + 1));
}

template <class To>
void convert(const Call& call) {
  with_real_type(call.operands[1].dtype, [&]<class From>(From) {
    PerAxis position{};
    do {
      const auto from = element<ByteIfBool<From>>(call, 1, position);
      To& to = element<To>(call, 0, position);
      to = convert_number<To>(from);
      if constexpr (sizeof to == sizeof from && !std::is_same_v<To, bool>) {
        if (call.instruction->op == Op::bitcast) to = std::bit_cast<To>(from);
      }
    } while (advance(position, call.extent, call.instruction->rank));
  });
}

}  // namespace

void add_reference_integers(KernelSet& set) {
  set.for_all_types([]<class Own>(Own, TypedKernels& kernels) {
    kernels[Kind::convert] = {convert<Own>};
    if constexpr (std::is_integral_v<Own>) {
      using T = ByteIfBool<Own>;
      set_map_kernels<T, evaluate_integers<T>>(kernels);
      kernels[Kind::reduce] = {reduce<T>};
    }
  });
}

}  // namespace samebits::detail

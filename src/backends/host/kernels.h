// What a back end on the host supplies: a kernel for each kind of instruction and each dtype.
#pragma once

#include <array>
#include <string_view>

#include "backends/backend.h"
#include "backends/host/scalar_step.h"
#include "graph/primitives.h"

namespace samebits::detail {

struct Call;
using Kernel = void (*)(const Call& call);

/// One instruction, on one tile or whole.
struct Call {
  const Instruction* instruction = nullptr;
  const Operand* operands = nullptr;
  const Step* steps = nullptr;
  std::byte** data = nullptr;  ///< Each operand's first element in this tile.
  PerAxis extent{};            ///< The last tile may be shorter than the instruction says.
  std::byte* workspace = nullptr;
  bool warm = false;     ///< A workspace that lasts is as the previous tile, or matrix, left it.
  bool resume = false;   ///< The previous tile began this leaf: go on from its accumulators.
  bool suspend = false;  ///< The next tile goes on with this leaf.
  bool whole_batch = false;  ///< Otherwise a kernel sees one matrix of a product at a time.
  Region ahead{};  ///< Rows that are needed soon, for a product to fetch while it computes.
  int threads = 1;
  Kernel each_matrix = nullptr;                     ///< What a kernel that wraps another calls.
  alignas(Index) std::array<std::byte, 48> plan{};  ///< What `prepare` worked out.

  template <class T>
  [[nodiscard]] T* pointer(int operand) const {
    return reinterpret_cast<T*>(data[operand]);
  }
  [[nodiscard]] Index stride(int operand, int axis) const { return operands[operand].stride[axis]; }
};

struct Workspace {
  Index bytes = 0;
  bool lasts = false;  ///< From one tile to the next. Otherwise instructions share it.
};

/// How one kind of instruction runs, for one dtype.
struct KindKernel {
  Kernel run{};
  /// If there is one, it is called once for each instruction. It may fill in `plan`, or choose a
  /// kernel that suits the instruction better.
  Workspace (*prepare)(Call& call, Kernel& kernel){};
};

/// Some lines of numbers. The strides are in elements.
struct Lines {
  std::byte* first;
  Index line_stride, stride;
};

/// The kernels whose results have one dtype.
struct TypedKernels {
  static constexpr std::size_t place(Kind kind) {
    return static_cast<std::size_t>(kind) - static_cast<std::size_t>(Kind::map);
  }
  KindKernel& operator[](Kind kind) { return by_kind.at(place(kind)); }
  const KindKernel& operator[](Kind kind) const { return by_kind.at(place(kind)); }

  std::array<KindKernel, static_cast<int>(Kind::factor) - static_cast<int>(Kind::map) + 1>
      by_kind{};
  /// left[i] = op(left[i], right[i]), for `add` and `maximum`.
  void (*merge)(Op op, std::byte* left, const std::byte* right, Index count){};
  /// For floats, the kernel of an element-wise primitive. The reference has none.
  ScalarKernel (*scalar)(Op op){};
  /// For generated code, such a primitive on arrays with room for whole vectors, and a copy.
  void (*apply)(Op op, std::byte* result, std::byte* a, std::byte* b, Index count){};
  void (*move_lines)(Lines from, Lines to, Index lines, Index length){};
};

struct KernelSet {
  std::string_view isa;
  TilePolicy tile_policy;
  std::array<TypedKernels, kDTypeCount> by_dtype{};
  SpanDots span_dots{};
  bool generates_code = false;  ///< For x86 with AVX2 and FMA.

  [[nodiscard]] const TypedKernels& of(DType dtype) const {
    return by_dtype[static_cast<std::size_t>(dtype)];
  }

  /// Each calls `fill(a zero of the type, its kernels)`.
  template <class Fill>
  void for_floats(const Fill& fill) {
    fill(0.0, by_dtype[static_cast<std::size_t>(DType::f64)]);
    fill(0.0F, by_dtype[static_cast<std::size_t>(DType::f32)]);
  }
  template <class Fill>
  void for_all_types(const Fill& fill) {
    for (int index = 0; index < kDTypeCount; ++index) {
      const auto dtype = static_cast<DType>(index);
      if (!is_complex(dtype))
        with_real_type(dtype, [&](auto zero) { fill(zero, by_dtype[index]); });
    }
  }
};

}  // namespace samebits::detail

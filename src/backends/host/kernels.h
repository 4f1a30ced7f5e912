// What a back end on the host supplies: a kernel for each kind of instruction and each dtype.
#pragma once

#include <array>
#include <string_view>

#include "backends/backend.h"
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
  Kernel each_matrix = nullptr;                     ///< The interpreter's, for a batched product.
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

/// The kernels of one dtype.
struct TypedKernels {
  Kernel map{}, convert{}, gather{}, scatter{}, reduce{}, sparse{}, gram{}, matmul{}, cholesky{},
      substitute{}, solve{};
  /// left[i] = op(left[i], right[i]), for `add` and `maximum`.
  void (*merge)(Op op, std::byte* left, const std::byte* right, Index count){};
  /// Called once for each instruction. It may fill in `plan`, or choose a kernel that suits the
  /// instruction better than its kind's.
  Workspace (*prepare)(Call& call, Kernel& kernel){};

  [[nodiscard]] Kernel find(Kind kind) const {
    const std::array by_kind = {map,  convert, gather,   scatter,    reduce, sparse,
                                gram, matmul,  cholesky, substitute, solve};
    return by_kind.at(static_cast<std::size_t>(kind) - static_cast<std::size_t>(Kind::map));
  }
};

struct KernelSet {
  std::string_view isa;
  TilePolicy tile_policy;
  std::array<TypedKernels, kDTypeCount> by_dtype;
  SpanDots span_dots;

  [[nodiscard]] const TypedKernels& of(DType dtype) const {
    return by_dtype[static_cast<std::size_t>(dtype)];
  }
};

}  // namespace samebits::detail

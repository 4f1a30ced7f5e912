// What the host tells the GPU kernels. It is plain data, which both sides lay out alike.
#pragma once

#include "graph/primitives.h"
#include "passes/program.h"

namespace samebits::detail::gpu {

enum class Kernel : std::uint8_t {
  map,
  convert,
  gather,
  scatter,
  reduce_along,   ///< A thread has one lane, so neighbours read neighbouring terms.
  reduce_across,  ///< A thread has a whole leaf, so neighbours have neighbouring results.
  merge,          ///< Joins subtrees.
  narrow_matmul,
  wide_matmul,
  cholesky_update,
  cholesky_panel,
  substitute,
  solve,
};

inline constexpr int kKernelCount = static_cast<int>(Kernel::solve) + 1;

/// Calls `body` with a zero of one of the four types that the kernels know.
template <class Body>
constexpr void with_device_type(DType dtype, Body&& body) {
  if (dtype == DType::i64) return body(std::int64_t{0});
  if (dtype == DType::i32) return body(std::int32_t{0});
  with_type(dtype, body);
}

/// A group is a power of two of threads, from `kLanes` to this. Its size changes no bit.
inline constexpr int kLargestGroup = 256;

inline constexpr int kPerThread = 4;        ///< Elements of a patch, or leaves of `reduce_along`.
inline constexpr int kMergedPerThread = 8;  ///< Subtrees.
inline constexpr int kChains = 4;           ///< A thread's columns in a product, and rows if wide.
inline constexpr int kMostSpanBits = 5;     ///< A group of a product joins up to 2^5 leaves.
inline constexpr int kPanel = 32;           ///< Rows that the triangular kernels finish together.

/// An operand, by the axes of its job. Strides are in elements.
struct Window {
  Index offset;  ///< In bytes.
  int base;      ///< In `Tables::bases`.
  DType dtype;
  PerAxis stride;
  Index term_stride;  ///< For a result: from one span's to the next's.
};

/// A step of a map. A source is a window, or else one of these.
struct MapStep {
  static constexpr int kPrevious = -1;
  static constexpr int kFirstTemporary = -2;  ///< The rest count down.

  Op op;
  int arity;
  int temporary;  ///< Where the result is kept, or -1 if only the next step reads it.
  std::array<int, 3> sources;
};

/// One launch's work. Window 0 is the result, and axis 0 is the one that neighbouring threads
/// share.
///
/// Each result of a reduction has `terms`. A group joins a span of 2^`span_bits` leaves or
/// subtrees, and where there are several spans, a `merge` follows.
struct Job {
  Op op;
  PerAxis extent;  ///< 1 along the axes that it does not need.
  Index results;   ///< The product of the extents.
  Index terms, leaf, spans;
  int first_window, first_step, step_count;
  /// What a group covers, as powers of two. Each kernel says what they mean to it.
  int width_bits, height_bits, depth_bits, span_bits;
  Index limit, pitch;  ///< As in `Instruction`.
  double number;
  Index first_row;  ///< cholesky: that of the panel.
};

/// Arrays in the device's memory. Only `bases` changes from run to run.
struct Tables {
  const Job* jobs;
  const Window* windows;
  const MapStep* steps;
  std::byte* const* bases;
};

/// Launch `i` of a batch runs job `i`.
struct Launch {
  Kernel kernel;
  DType dtype;
  int shared_bytes;
  Index groups;
};

}  // namespace samebits::detail::gpu

// What the host tells the GPU kernels. It is plain data, which both sides lay out alike.
#pragma once

#include "graph/primitives.h"
#include "passes/program.h"

namespace samebits::detail::gpu {

/// Threads in a group. No bit depends on it.
inline constexpr int kGroupBits = 8, kGroupSize = 1 << kGroupBits;

/// The shared memory that a group may have: all that NVIDIA's Turing and Intel's GPUs allow.
inline constexpr int kMostSharedBytes = 64 << 10;

/// What a job does.
enum class Routine : std::uint8_t {
  map,
  common_map,  ///< Of floats, with only the steps of `CommonOps`.
  convert,
  gather,
  scatter,        ///< A thread applies all the terms of a line.
  reduce_along,   ///< A thread has one lane, so neighbours read neighbouring terms.
  reduce_across,  ///< A thread has a whole leaf, so neighbours have neighbouring results.
  merge,          ///< Joins subtrees.
  small_product,
  thin_product,
  tall_product,
  square_product,

  large_product,

  chain,   ///< Makes running totals of the ends of parts.
  spread,  ///< Takes them into the parts that follow.
  rank,    ///< Sorts short runs.
  merge_runs,
  scatter_runs,  ///< A thread applies the terms of one index, which a sort has brought together.

  cholesky,
  clear_lower,
  substitute,
  eliminate,
  substitute_back,

  factor,
};

/// The steps that are done in line, the most frequent first. The others are calls, around which a
/// thread must save its registers.
template <Op... kOps>
struct OpList {
  static constexpr bool holds(Op op) { return ((op == kOps) || ...); }
};
using CommonOps = OpList<Op::multiply, Op::fma, Op::add, Op::subtract, Op::negate, Op::copy,
                         Op::canonical, Op::tanh, Op::where, Op::less, Op::equal, Op::maximum,
                         Op::divide, Op::exp, Op::abs, Op::sqrt, Op::log>;

/// What is launched. The jobs of a launch may have any of a kernel's routines, so those that need
/// many registers, or are rare, are kept apart.
enum class Kernel : std::uint8_t { general, large_f64, large_f32, sequences, matrices, factors };

inline constexpr int kKernelCount = static_cast<int>(Kernel::factors) + 1;

constexpr Kernel kernel_of(Routine routine, DType dtype) {
  if (routine < Routine::large_product) return Kernel::general;
  if (routine == Routine::large_product)
    return dtype == DType::f64 ? Kernel::large_f64 : Kernel::large_f32;
  if (routine < Routine::cholesky) return Kernel::sequences;
  return routine < Routine::factor ? Kernel::matrices : Kernel::factors;
}

/// How many groups share a multiprocessor, which limits their registers.
constexpr int groups_per_unit(Kernel kernel) {
  if (kernel == Kernel::general || kernel == Kernel::sequences) return 3;
  return kernel == Kernel::large_f64 || kernel == Kernel::factors ? 1 : 2;
}

inline constexpr int kVectorBytes = 16;  ///< The most that a thread moves at once.
inline constexpr int kPerThread = 4;     ///< The most vectors of a map, or leaves of a reduction.
inline constexpr int kMergedPerThread = 8;  ///< Subtrees, or elements of sorted runs.
inline constexpr int kMostSpanBits = 5;     ///< A group of a product joins up to 2^5 leaves.

/// The results that a group of a product has. Side A is the longer. The threads of a warp stand 8
/// along A by 4 along B.
struct ProductTile {
  int warps_along_a;
  int own_a, own_b;  ///< A thread's lines of each factor.
  int stages;        ///< Slabs in shared memory: one is used while the others arrive.

  static constexpr int kSlabBytes = 64;  ///< Of one line.
  static constexpr int kPadding = 4;     ///< In lines. It spreads a line's terms over the banks.

  [[nodiscard]] constexpr int lines_a() const { return warps_along_a * 8 * own_a; }
  [[nodiscard]] constexpr int lines_b() const {
    return kGroupSize / 32 / warps_along_a * 4 * own_b;
  }
  [[nodiscard]] constexpr int stage_bytes() const {
    return (lines_a() + lines_b() + (2 * kPadding)) * kSlabBytes;
  }
};

constexpr ProductTile tile_of(Routine routine) {
  if (routine == Routine::small_product) return {2, 2, 2, 10};
  if (routine == Routine::thin_product) return {4, 4, 2, 5};
  if (routine == Routine::tall_product) return {4, 4, 4, 4};
  if (routine == Routine::square_product) return {2, 4, 4, 5};
  return {2, 8, 8, 3};
}

/// From one element of a product's factor that a thread fetches to its next, within a slab.
struct alignas(16) FeedSteps {
  Index in_memory;   ///< In bytes.
  int in_slab;       ///< In elements.
  bool along_terms;  ///< Whether neighbouring threads have neighbouring terms, and not lines.
};

/// An operand, by the axes of its job. Its offset and its strides are in bytes.
struct Window {
  Index offset;  ///< From its base. In a group's own copy, it is the address.
  int base;      ///< In `Tables::bases`.
  DType dtype;
  PerAxis stride;
  Index term_stride;  ///< For a result: from one span's to the next's.
};

/// A step of a map, which changes a thread's current vector. The others are in slots of shared
/// memory, which count in vectors.
struct alignas(16) MapStep {
  static constexpr int kNone = -1;

  /// Without the first, it takes the current vector. A window that is read comes as a step of its
  /// own, before all others, whose target is its slot.
  std::array<int, 3> sources;
  Op op;
  int target;  ///< The slot that keeps the result.
  int window;  ///< Where the result is written.
};

/// An element that is being sorted.
struct alignas(16) Ranked {
  std::uint64_t key;
  Index position;
};

/// Some work for the groups of a launch. In memory, its windows follow it, and then its steps.
/// Window 0 is the result, and axis 0 is the one that neighbouring threads share.
///
/// Each result of a reduction has `terms`. A group joins a span of 2^`span_bits` leaves or
/// subtrees, and where there are several spans, a `merge` follows.
struct alignas(16) Job {
  Routine routine;
  Op op;
  DType dtype;
  bool upper;      ///< As in `Instruction`. spread: whether threads go along the terms.
  bool subtracts;  ///< A product that takes its terms from what the result holds.
  int record_bytes;
  int first_step_byte, fetch_count, step_count;
  int common_slots;  ///< The first slots, each of which serves the whole group.
  /// What a group covers, as powers of two. Each routine says what they mean to it.
  int width_bits, depth_bits, span_bits;
  PerAxis extent;  ///< 1 along the axes that it does not need.
  Index results;   ///< The product of the extents.
  Index terms, leaf, spans;
  Index strip, strips;  ///< Axis 0 is cut into so many strips, each done for all of axis 1 in turn.
  Index limit, pitch;   ///< As in `Instruction`, with the pitch in bytes.
  Index first;          ///< eliminate: the first step.
  double number;
  std::array<FeedSteps, 2> feeds;
};

/// Where a job's record lies among those of its batch.
struct alignas(16) Listing {
  int first_group;  ///< In its launch.
  int offset, bytes;
  int windows;
};

/// The most bases that go with the launches themselves, and so need no upload.
inline constexpr int kCarriedBases = 48;

/// What the launches of a batch share. Only the bases change from run to run.
struct Tables {
  const std::byte* records;  ///< In the device's memory. They start with the listings.
  std::byte* const* bases;   ///< Those beyond the carried ones, in the device's memory.
  std::array<std::byte*, kCarriedBases> carried;
};

/// Some jobs that run side by side, or else one after another in a single group.
struct Launch {
  Kernel kernel;
  bool in_turn;
  int first_job, job_count;
  int groups, shared_bytes;
};

}  // namespace samebits::detail::gpu

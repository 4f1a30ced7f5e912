// What the C++ from translate_ptx.py and ptx_runner.cc need of each other.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace ptx {

using pred = bool;
using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using s8 = std::int8_t;
using s16 = std::int16_t;
using s32 = std::int32_t;
using s64 = std::int64_t;
using f32 = float;
using f64 = double;

/// The running thread's special registers, and where shared memory begins.
struct Thread {
  u32 tid, ctaid;
  u64 shared;
};

inline Thread thread;

using Entry = void (*)(const void* tables, const void* launch);

Entry entry_of(int kernel);

/// Lets the group's other threads run. They must all come to the same place.
void barrier(int place);

/// `cp.async`, whose bytes arrive as late as they may.
void start_copy(u32 to, u64 from, int bytes);
void commit_copies();
void await_copies(std::size_t sets_left);

/// `mma.m16n8k4` in f64, as one chain of FMAs for each result.
void multiply_add(int place, f64* results, f64 upper, f64 lower, f64 right);

/// A GPU's f32 arithmetic has only one NaN.
inline f32 rounded(f32 x) { return __builtin_isnan(x) ? __builtin_bit_cast(f32, 0x7fffffff) : x; }
inline f64 rounded(f64 x) { return x; }

/// Unlike `fmin`, it puts -0 below +0.
template <class Float>
Float least(Float a, Float b) {
  return std::isnan(b) || a < b || (a == b && std::signbit(a)) ? a : b;
}

template <class Integer, class Float>
Integer truncated(Float x) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(x))
    return sizeof(Integer) == 8 || sizeof(Float) == 8 ? Integer{1} << (8 * sizeof(Integer) - 1) : 0;
  if (x <= static_cast<Float>(Limits::min())) return Limits::min();
  return x >= static_cast<Float>(Limits::max()) ? Limits::max() : static_cast<Integer>(x);
}

}  // namespace ptx

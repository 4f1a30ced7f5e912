// What the C++ from translate_ptx.py and ptx_runner.cc need of each other.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <span>

#include "backends/gpu/job.h"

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

/// The special registers, and where shared memory begins.
struct Thread {
  u32 tid, ntid, ctaid;
  u64 shared;
};

struct Entry {
  int kernel;
  samebits::DType dtype;
  void (*run)(Thread thread, const void* tables, const void* job);
};

std::span<const Entry> entries();

/// Lets the group's other threads run. They must all come to the same place.
void barrier(int place);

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
  if (std::isnan(x)) return sizeof(Integer) == 8 || sizeof(Float) == 8 ? Limits::min() : 0;
  if (x <= static_cast<Float>(Limits::min())) return Limits::min();
  return x >= static_cast<Float>(Limits::max()) ? Limits::max() : static_cast<Integer>(x);
}

}  // namespace ptx

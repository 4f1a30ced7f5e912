// The processor's floating-point control register.
#pragma once

#include <cstdint>

namespace samebits::detail {

#if defined(__x86_64__)
inline constexpr std::uint64_t kDefaultControl = 0x1F80;  // MXCSR with every exception masked.
inline constexpr std::uint64_t kControlFlags = 0x3F;      // These only record exceptions.

inline std::uint64_t read_control() {
  std::uint32_t value = 0;  // NOLINT(misc-const-correctness): the assembly writes it.
  asm volatile("stmxcsr %0" : "=m"(value));
  return value;
}

inline void write_control(std::uint64_t wide) {
  const auto value = static_cast<std::uint32_t>(wide);
  asm volatile("ldmxcsr %0" : : "m"(value) : "memory");
}
#elif defined(__aarch64__)
inline constexpr std::uint64_t kDefaultControl = 0;  // FPCR. The flags are in another register.
inline constexpr std::uint64_t kControlFlags = 0;

inline std::uint64_t read_control() {
  std::uint64_t value = 0;
  asm volatile("mrs %0, fpcr" : "=r"(value));
  return value;
}

inline void write_control(std::uint64_t value) {
  asm volatile("msr fpcr, %0" : : "r"(value) : "memory");
}
#else
#error "samebits supports x86-64 and AArch64"
#endif

inline bool is_default_control(std::uint64_t control) {
  return (control & ~kControlFlags) == kDefaultControl;
}

}  // namespace samebits::detail

#include "core/float_mode.h"

namespace samebits::detail {
namespace {

#if defined(__x86_64__)
constexpr std::uint64_t kDefault = 0x1F80;  // MXCSR with every exception masked.
constexpr std::uint64_t kFlags = 0x3F;      // These record exceptions and control nothing.

std::uint64_t read_control() {
  std::uint32_t value = 0;  // NOLINT(misc-const-correctness): the assembly writes it.
  asm volatile("stmxcsr %0" : "=m"(value));
  return value;
}

void write_control(std::uint64_t wide) {
  const auto value = static_cast<std::uint32_t>(wide);
  asm volatile("ldmxcsr %0" : : "m"(value) : "memory");
}
#elif defined(__aarch64__)
constexpr std::uint64_t kDefault = 0;  // FPCR. The flags are in another register.
constexpr std::uint64_t kFlags = 0;

std::uint64_t read_control() {
  std::uint64_t value = 0;
  asm volatile("mrs %0, fpcr" : "=r"(value));
  return value;
}

void write_control(std::uint64_t value) { asm volatile("msr fpcr, %0" : : "r"(value) : "memory"); }
#else
#error "samebits supports x86-64 and AArch64"
#endif

bool is_default(std::uint64_t control) { return (control & ~kFlags) == kDefault; }

}  // namespace

DefaultFloatMode::DefaultFloatMode() : host_(read_control()) {
  if (!is_default(host_)) write_control(kDefault);
}

DefaultFloatMode::~DefaultFloatMode() {
  if (!is_default(host_)) write_control(host_);
}

}  // namespace samebits::detail

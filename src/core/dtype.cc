#include "core/dtype.h"

#include <cstring>

namespace samebits::detail {

void narrow(std::span<const double> values, DType dtype, std::byte* to) {
  with_real_type(dtype, [&]<class T>(T) {
    for (const double value : values) {
      const auto rounded = convert_number<T>(value);
      std::memcpy(to, &rounded, sizeof(T));
      to += sizeof(T);
    }
  });
}

void widen(const std::byte* from, DType dtype, std::span<double> values) {
  with_real_type(dtype, [&]<class T>(T stored) {
    for (double& value : values) {
      std::memcpy(&stored, from, sizeof(T));
      value = static_cast<double>(stored);
      from += sizeof(T);
    }
  });
}

}  // namespace samebits::detail

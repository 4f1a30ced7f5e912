// Numbers into and out of tensors.
#include "core/error.h"
#include "ops/ops.h"
#include "passes/passes.h"
#include "runtime/values.h"

namespace samebits {

using namespace detail;

namespace {

template <class T>
constexpr DType dtype_for() {
  for (int index = 0; index < kDTypeCount; ++index) {
    const auto dtype = static_cast<DType>(index);
    if (with_real_type(dtype, []<class Own>(Own) { return std::is_same_v<Own, T>; })) return dtype;
  }
  return sizeof(T) == 16 ? DType::complex128 : DType::complex64;
}

template <class T>
Tensor copy_of(std::span<const T> values, const Shape& shape) {
  return operation("Tensor", {}, [&] {
    return copy_in(std::as_bytes(values), dtype_for<T>(), shape, guess_row_axis(shape));
  });
}

}  // namespace

Tensor::Tensor(std::span<const double> values, const Shape& shape)
    : Tensor(copy_of(values, shape)) {}
Tensor::Tensor(std::span<const float> values, const Shape& shape)
    : Tensor(copy_of(values, shape)) {}
Tensor::Tensor(std::span<const std::int64_t> values, const Shape& shape)
    : Tensor(copy_of(values, shape)) {}
Tensor::Tensor(std::span<const std::int32_t> values, const Shape& shape)
    : Tensor(copy_of(values, shape)) {}
Tensor::Tensor(std::span<const std::int16_t> values, const Shape& shape)
    : Tensor(copy_of(values, shape)) {}
Tensor::Tensor(std::span<const std::int8_t> values, const Shape& shape)
    : Tensor(copy_of(values, shape)) {}
Tensor::Tensor(std::span<const std::uint64_t> values, const Shape& shape)
    : Tensor(copy_of(values, shape)) {}
Tensor::Tensor(std::span<const std::uint32_t> values, const Shape& shape)
    : Tensor(copy_of(values, shape)) {}
Tensor::Tensor(std::span<const std::uint16_t> values, const Shape& shape)
    : Tensor(copy_of(values, shape)) {}
Tensor::Tensor(std::span<const std::uint8_t> values, const Shape& shape)
    : Tensor(copy_of(values, shape)) {}
Tensor::Tensor(std::span<const bool> values, const Shape& shape) : Tensor(copy_of(values, shape)) {}
Tensor::Tensor(std::span<const std::complex<double>> values, const Shape& shape)
    : Tensor(copy_of(values, shape)) {}
Tensor::Tensor(std::span<const std::complex<float>> values, const Shape& shape)
    : Tensor(copy_of(values, shape)) {}

template <class T>
std::vector<T> Tensor::values() const {
  if (dtype() != dtype_for<T>()) {
    if constexpr (std::is_same_v<T, double>) {
      if (!is_complex(dtype())) return values_of(in_memory({*this})[0]);
    }
    reject("values", {*this}, fmt::format("they cannot be read as {}", to_string(dtype_for<T>())));
  }
  const Tensor held = parts_of(in_memory({*this})[0]);
  const Buffer host = moved_to(nullptr, held->attributes.buffer);
  return std::vector<T>(host.as<T>(), host.as<T>() + size());
}

template std::vector<double> Tensor::values() const;
template std::vector<float> Tensor::values() const;
template std::vector<std::int64_t> Tensor::values() const;
template std::vector<std::int32_t> Tensor::values() const;
template std::vector<std::int16_t> Tensor::values() const;
template std::vector<std::int8_t> Tensor::values() const;
template std::vector<std::uint64_t> Tensor::values() const;
template std::vector<std::uint32_t> Tensor::values() const;
template std::vector<std::uint16_t> Tensor::values() const;
template std::vector<std::uint8_t> Tensor::values() const;
template std::vector<bool> Tensor::values() const;
template std::vector<std::complex<double>> Tensor::values() const;
template std::vector<std::complex<float>> Tensor::values() const;

// While tracing, a result without its graph would lose its derivative.
Tensors eval(const Tensors& tensors) {
  return Tracing::is_active() ? tensors : in_own_memory(tensors);
}

Tensor eval(const Tensor& tensor) { return eval(Tensors{tensor})[0]; }

}  // namespace samebits

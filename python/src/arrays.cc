#include "arrays.h"

#include <nanobind/stl/complex.h>

#include <algorithm>
#include <array>

#include "ops/ops.h"

namespace samebits::python {
namespace {

// In the order of the enumerators.
constexpr std::array kDTypes = {nb::dtype<double>(),
                                nb::dtype<float>(),
                                nb::dtype<std::int64_t>(),
                                nb::dtype<std::int32_t>(),
                                nb::dtype<std::complex<double>>(),
                                nb::dtype<std::complex<float>>(),
                                nb::dtype<std::int16_t>(),
                                nb::dtype<std::int8_t>(),
                                nb::dtype<std::uint64_t>(),
                                nb::dtype<std::uint32_t>(),
                                nb::dtype<std::uint16_t>(),
                                nb::dtype<std::uint8_t>(),
                                nb::dtype<bool>()};

// As a deleter, it marks a buffer as the caller's. The array takes the GIL to let go.
struct Loan {
  AnyArray array;
  std::function<void()> on_return;

  void operator()(void* /*address*/) const {
    if (on_return) on_return();
  }
};

}  // namespace

std::optional<DType> dtype_of(const AnyArray& array) {
  const auto* const found = std::ranges::find(kDTypes, array.dtype());
  if (found == kDTypes.end()) return std::nullopt;
  return static_cast<DType>(found - kDTypes.begin());
}

nb::dlpack::dtype dlpack_dtype(DType dtype) { return kDTypes.at(static_cast<std::size_t>(dtype)); }

bool is_aligned(const AnyArray& array, DType dtype) {
  return std::bit_cast<std::uintptr_t>(array.data()) % detail::size_of(detail::part_dtype(dtype)) ==
         0;
}

detail::Buffer borrow(const AnyArray& array, std::function<void()> on_return) {
  void* const address = const_cast<void*>(array.data());  // It is only read.
  return {{static_cast<std::byte*>(address), static_cast<detail::Index>(array.nbytes())},
          std::shared_ptr<void>(address, Loan{array, std::move(on_return)})};
}

bool is_borrowed(const detail::Buffer& buffer) {
  return std::get_deleter<Loan>(buffer.owner) != nullptr;
}

const detail::Buffer& buffer_of(const Tensor& tensor) {
  return detail::parts_of(tensor)->attributes.buffer;
}

nb::object view_of(const detail::Buffer& buffer, DType dtype, const Shape& shape) {
  using Share = std::shared_ptr<void>;
  const nb::capsule owner(new Share(buffer.owner),
                          [](void* held) noexcept { delete static_cast<Share*>(held); });
  const std::vector<std::size_t> extents(shape.begin(), shape.end());
  return nb::ndarray<nb::numpy, nb::ro>(buffer.address, extents.size(), extents.data(), owner,
                                        nullptr, dlpack_dtype(dtype))
      .cast();
}

}  // namespace samebits::python

// Arrays to and from Python, without a copy.
#pragma once

#include <nanobind/ndarray.h>

#include <functional>

#include "bindings.h"
#include "core/buffer.h"

namespace samebits::python {

/// Row-major, of any dtype. Arguments of these types take `nb::arg().noconvert()`.
using AnyArray = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
template <class T>
using ArrayOf = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;

template <class T>
std::span<const T> span_of(const ArrayOf<T>& array) {
  return {array.data(), array.size()};
}

/// Nothing if tensors have no such dtype.
std::optional<DType> dtype_of(const AnyArray& array);

nb::dlpack::dtype dlpack_dtype(DType dtype);

bool is_aligned(const AnyArray& array, DType dtype);

/// The array's memory, which stays alive with the result. `on_return` is called before it is let
/// go.
detail::Buffer borrow(const AnyArray& array, std::function<void()> on_return = {});
bool is_borrowed(const detail::Buffer& buffer);

const detail::Buffer& buffer_of(const Tensor& tensor);

/// A read-only NumPy array over host memory, which it keeps alive.
nb::object view_of(const detail::Buffer& buffer, DType dtype, const Shape& shape);

/// A NumPy vector that takes the elements over.
template <class T>
nb::object to_array(std::vector<T> elements) {
  auto* const own = new std::vector<T>(std::move(elements));
  const nb::capsule owner(own,
                          [](void* held) noexcept { delete static_cast<std::vector<T>*>(held); });
  return nb::ndarray<nb::numpy, T>(own->data(), {own->size()}, owner).cast();
}

template <class T>
nb::object to_array(std::span<const T> elements) {
  return to_array(std::vector<T>(elements.begin(), elements.end()));
}

}  // namespace samebits::python

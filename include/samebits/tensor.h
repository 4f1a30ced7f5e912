#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "samebits/types.h"

namespace samebits {

namespace detail {
struct Attributes;
struct Node;
enum class Op : std::uint8_t;
}  // namespace detail

using Shape = std::vector<std::int64_t>;

/// A cheap handle to an immutable node of a graph. Nothing is computed until `eval`, `values` or a
/// compiled function asks for it.
class Tensor {
 public:
  /// An empty handle, which no operation takes.
  Tensor() = default;

  /// A copy of row-major `values`, in their own dtype.
  Tensor(std::span<const double> values, const Shape& shape);
  Tensor(std::span<const float> values, const Shape& shape);
  Tensor(std::span<const std::int64_t> values, const Shape& shape);
  Tensor(std::span<const std::int32_t> values, const Shape& shape);
  Tensor(std::span<const std::int16_t> values, const Shape& shape);
  Tensor(std::span<const std::int8_t> values, const Shape& shape);
  Tensor(std::span<const std::uint64_t> values, const Shape& shape);
  Tensor(std::span<const std::uint32_t> values, const Shape& shape);
  Tensor(std::span<const std::uint16_t> values, const Shape& shape);
  Tensor(std::span<const std::uint8_t> values, const Shape& shape);
  Tensor(std::span<const bool> values, const Shape& shape);
  Tensor(std::span<const std::complex<double>> values, const Shape& shape);
  Tensor(std::span<const std::complex<float>> values, const Shape& shape);

  /// Whether it is a tensor, and not the empty handle.
  explicit operator bool() const { return node_ != nullptr; }

  [[nodiscard]] DType dtype() const;
  [[nodiscard]] const Shape& shape() const;
  [[nodiscard]] int rank() const;
  [[nodiscard]] std::int64_t size() const;

  /// Computes the elements, row-major. `T` is the dtype's own type, or double for any real dtype.
  template <class T = double>
  [[nodiscard]] std::vector<T> values() const;

  // The rest is for the library itself.

  /// Applies a primitive. Its shape rule throws if the operands do not suit it.
  Tensor(detail::Op op, std::vector<Tensor> operands, detail::Attributes attributes);
  Tensor(detail::Op op, std::vector<Tensor> operands);
  const detail::Node* operator->() const;
  [[nodiscard]] inline auto node() const;
  [[nodiscard]] inline auto bytes() const;

 private:
  friend struct detail::Node;
  std::shared_ptr<detail::Node> node_;
};

using Tensors = std::vector<Tensor>;

/// Computes a tensor, and returns one that holds the result and no graph. A list shares its common
/// work. Inside a function that is being compiled or differentiated, it does nothing.
Tensor eval(const Tensor& tensor);
Tensors eval(const Tensors& tensors);

}  // namespace samebits

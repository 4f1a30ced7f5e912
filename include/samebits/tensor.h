#pragma once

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

/// A cheap handle to an immutable node of a graph. Nothing is computed until its values are asked
/// for, or the graph is compiled and run.
class Tensor {
 public:
  /// An empty handle, which no operation takes.
  Tensor() = default;

  /// A copy of row-major `values`.
  Tensor(std::span<const double> values, const Shape& shape);
  Tensor(std::span<const float> values, const Shape& shape);

  explicit operator bool() const { return node_ != nullptr; }

  [[nodiscard]] DType dtype() const;
  [[nodiscard]] const Shape& shape() const;
  [[nodiscard]] int rank() const;
  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] std::int64_t bytes() const;

  /// Computes the elements, row-major. Those of an f32 tensor are the doubles that equal them.
  [[nodiscard]] std::vector<double> values() const;

  // The rest is for the library itself.

  /// Applies a primitive. Its shape rule throws if the operands do not suit it.
  Tensor(detail::Op op, std::vector<Tensor> operands, detail::Attributes attributes);
  Tensor(detail::Op op, std::vector<Tensor> operands);
  const detail::Node* operator->() const;
  [[nodiscard]] const detail::Node* node() const { return node_.get(); }

 private:
  friend struct detail::Node;
  std::shared_ptr<detail::Node> node_;
};

}  // namespace samebits

// Errors for operands that do not suit an operation.
#pragma once

#include <string>

#include "core/float_mode.h"
#include "graph/tensor.h"

namespace samebits::detail {

inline constexpr std::string_view kSameDType = "the dtypes differ, and astype converts them";
inline constexpr std::string_view kOnlyFloats = "it takes f64 or f32, and astype converts to them";
inline constexpr std::string_view kNotComplex = "only dot and batch_dot take complex numbers";

/// It keeps its cause apart, so that a composed operation can put its own name to it.
class Mistake : public Error {
 public:
  Mistake(const std::string& message, std::size_t cause_size)
      : Error(message), cause_size_(cause_size) {}

  [[nodiscard]] std::string_view cause() const {
    const std::string_view message = what();
    return message.substr(message.size() - cause_size_);
  }

 private:
  std::size_t cause_size_;
};

/// As "f64 (2, 3)".
std::string type_text(const Tensor& tensor);

/// Throws the mistake of giving these operands to the operation `name`.
[[noreturn]] void reject(std::string_view name, const Tensors& operands, std::string_view cause);

/// The same inside `operation`, which supplies the name and the operands.
inline void demand(bool holds, std::string_view cause) {
  if (!holds) reject({}, {}, cause);
}

/// Runs the body of a public operation, in the default float mode. A mistake anywhere in it is
/// reported as the user wrote it: with this name and these operands.
template <class Body>
auto operation(std::string_view name, const Tensors& operands, const Body& body) {
  const DefaultFloatMode mode;
  try {
    for (const Tensor& operand : operands) demand(bool(operand), "that is not a tensor");
    return body();
  } catch (const Mistake& mistake) {
    reject(name, operands, mistake.cause());
  }
}

}  // namespace samebits::detail

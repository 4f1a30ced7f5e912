// What operations and derivative rules need at zeros and infinities.
#pragma once

#include "graph/tensor.h"

namespace samebits::detail {

/// The nodes with a derivative rule of their own that autodiff tells apart.
enum class Role : std::uint8_t {
  none,
  guard,      ///< From `finite_unless`. Its operands are its value, `x` and `matters`.
  logits,     ///< From `as_logits`.
  direction,  ///< A vector over its norm, which has no derivative at 0.
};

Role role_of(const Tensor& tensor);

/// `x`, but with 0 for an infinity or a NaN wherever `matters` is 0. No finite element changes.
Tensor finite_unless(const Tensor& x, const Tensor& matters);

/// `x`, marked as exponents, among which -inf is an ordinary value.
Tensor as_logits(const Tensor& x);

/// The cotangent of `x`, all or part of a vector, from that of its Euclidean `norm`. At 0 it is 0,
/// and its own derivative is right or NaN.
Tensor pull_through_norm(const Tensor& norm, const Tensor& cotangent, const Tensor& x);

/// The same for `magnitude`, which is abs(x). At 0 its derivative is right for a power of that.
Tensor pull_through_abs(const Tensor& magnitude, const Tensor& cotangent, const Tensor& x);

}  // namespace samebits::detail

// Operations on tensors, with NumPy's names and broadcasting. Each can be differentiated. A mistake
// of shape or dtype throws where the operation is written.
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "samebits/tensor.h"

namespace samebits {

/// A tensor, or a plain number, which takes its partner's dtype.
using Term = std::variant<Tensor, double>;

Tensor operator-(const Tensor& x);
Tensor operator+(const Term& a, const Term& b);
Tensor operator-(const Term& a, const Term& b);
Tensor operator*(const Term& a, const Term& b);
Tensor operator/(const Term& a, const Term& b);
Tensor fma(const Term& a, const Term& b, const Term& c);  ///< a * b + c, rounded once.
Tensor maximum(const Term& a, const Term& b);
Tensor minimum(const Term& a, const Term& b);
Tensor abs(const Tensor& x);
Tensor square(const Tensor& x);
Tensor sqrt(const Tensor& x);
Tensor exp(const Tensor& x);
Tensor log(const Tensor& x);
Tensor log1p(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor sigmoid(const Tensor& x);
Tensor softplus(const Tensor& x);
Tensor relu(const Tensor& x);  ///< Its derivative at 0 is 0.

/// `x`, taken as a constant by every derivative.
Tensor stop_gradient(const Tensor& x);

Tensor reshape(const Tensor& x, Shape shape);
Tensor broadcast_to(const Tensor& x, const Shape& shape);
Tensor transpose(const Tensor& x);  ///< Reverses the axes.
Tensor slice(const Tensor& x, int axis, std::int64_t start, std::int64_t stop);
Tensor concatenate(const std::vector<Tensor>& parts, int axis);

Tensor sum(const Tensor& x);  ///< Over all axes, last axis first, to a scalar.
Tensor matmul(const Tensor& a, const Tensor& b);

}  // namespace samebits

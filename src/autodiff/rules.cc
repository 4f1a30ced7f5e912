#include "autodiff/rules.h"

#include <numbers>

#include "graph/primitives.h"
#include "ops/corners.h"
#include "ops/ops.h"

namespace samebits::detail {
namespace {

Tensor untranspose(const Tensor& g, const std::vector<int>& order) {
  std::vector<int> inverse(order.size());
  for (int axis = 0; axis < g.rank(); ++axis) inverse[order[axis]] = axis;
  return transpose(g, inverse);
}

// 1 - t^2. Its own rule takes one product where the FMA's would take two.
Tensor slope_of_tanh(const Tensor& t) {
  return with_derivative(fma(-t, t, 1), {t}, [](const Tensor& result, const Tensor& g, int) {
    return g * (result->operands[1] * -2);
  });
}

Tensor one_minus_square(const Tensor& x) { return (1 - x) * (1 + x); }

Tensor slope_of_pow(const Tensor& power, bool by_base) {
  const Tensor& x = power->operands[0];
  const Tensor& y = power->operands[1];
  // At x = 0, these keep 0 * infinity out of slopes that are 0.
  if (!by_base) return power * log(where(x, x, 1));
  if (const std::optional<double> known = uniform_value(y); known && *known != 0) {
    return y * pow(x, *known - 1);
  }
  return y * pow(where(equal(x, 0) * equal(y, 0), 1, x), y - 1);
}

// From dA = dU'U + U'dU, where dU U^-1 is triangular, for an A that is read from its upper
// triangle.
Tensor uncholesky(const Tensor& g, const Tensor& u) {
  const Tensor columns = arange(static_cast<double>(u.shape()[1]), u.dtype());
  const Tensor rows = expand_dims(columns, 1);
  const Tensor upper = less(rows, columns) + (equal(rows, columns) * 0.5);
  const Tensor inner = matmul(g, swap_last_axes(u)) * upper;
  const Tensor half = solve_triangular(u, swap_last_axes(solve_triangular(u, inner)));
  return (half + swap_last_axes(half)) * upper;
}

Tensor unsolve(const Tensor& g, const Tensor& solution, bool by_matrix) {
  const Tensor by_side = solve(swap_last_axes(solution->operands[0]), g);
  return by_matrix ? -matmul(by_side, swap_last_axes(solution)) : by_side;
}

}  // namespace

Tensor derivative_rule(const Tensor& result, const Tensor& cotangent, int operand) {
  const Tensor& g = cotangent;
  const Tensors& all = result->operands;
  const Attributes& attributes = result->attributes;
  const bool first = operand == 0;
  const Tensor& x = all[operand];
  const Tensor& other = first && all.size() > 1 ? all[1] : all[0];
  switch (result->op) {
    case Op::copy:
    case Op::canonical:
    case Op::add:
      return g;
    case Op::negate:
      return -g;
    case Op::abs:
      return pull_through_abs(result, g, x);
    case Op::sqrt:
      return g / (result + result);
    case Op::exp:
      return g * result;
    case Op::log:
      return g / x;
    case Op::log1p:
      return g / (x + 1.0);
    case Op::tanh:
      return g * slope_of_tanh(result);
    case Op::sigmoid:
      return g * (result * sigmoid(-x));  // 1 - result would lose the upper tail.
    case Op::softplus:
      return g * sigmoid(x);
    case Op::expm1:
      return g * exp(x);
    case Op::log2:
      return g / x * std::numbers::log2e;
    case Op::log10:
      return g / x * std::numbers::log10e;
    case Op::sin:
      return g * cos(x);
    case Op::cos:
      return g * -sin(x);
    case Op::tan:
      return g * fma(result, result, 1);
    case Op::asin:
      return g / sqrt(one_minus_square(x));
    case Op::acos:
      return g / -sqrt(one_minus_square(x));
    case Op::sinh:
      return g * cosh(x);
    case Op::cosh:
      return g * sinh(x);
    case Op::asinh:
      return g / hypot(x, 1);
    case Op::acosh:
      return g / (sqrt(x - 1) * sqrt(x + 1));
    case Op::atanh:
      return g / one_minus_square(x);
    case Op::pow:
      return g * slope_of_pow(result, first);
    case Op::atan2: {
      const Tensor radius = hypot(all[0], all[1]);
      return g * (where(equal(radius, kInfinity), 0, (first ? other : -other) / radius) / radius);
    }
    case Op::hypot:
      return pull_through_norm(result, g, x);
    case Op::subtract:
      return first ? g : -g;
    case Op::multiply:
    case Op::dot:
      return g * other;
    case Op::divide:
      return first ? g / other : -(g * (result / x));
    case Op::maximum:
      return where(less(other, x), g, where(equal(other, x), g * 0.5, 0.0));
    case Op::fma:
      return operand == 2 ? g : g * other;
    case Op::where:
      if (first) return {};
      return operand == 1 ? where(all[0], g, 0.0) : where(all[0], 0.0, g);
    case Op::round:
    case Op::less:
    case Op::equal:
    case Op::input:
    case Op::constant:
    case Op::stop_gradient:
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor:
    case Op::shift_left:
    case Op::shift_right:
    case Op::count_ones:
    case Op::leading_zeros:
    case Op::threefry:
    case Op::bitcast:
    case Op::argsort:
      return {};
    case Op::custom:
      return first ? Tensor() : attributes.rule(result, g, operand);
    case Op::broadcast:
      return sum_to(g, x.shape());
    case Op::reshape:
      return reshape(g, x.shape());
    case Op::transpose:
      return untranspose(g, attributes.order);
    case Op::strided: {
      const Tensor places(Op::strided, {arange(static_cast<double>(x.size()), DType::i64)},
                          attributes);
      return reshape(scatter(reshape(g, {g.size()}), reshape(places, {g.size()}), 0, x.size()),
                     x.shape());
    }
    case Op::convert:
      return astype(g, x.dtype());
    case Op::gather:
      return scatter(g, all[1], attributes.axis, x.shape()[attributes.axis]);
    case Op::scatter:
      return first ? g : gather(g, all[1], attributes.axis, 0);
    case Op::sum:
      return broadcast_to(g, x.shape());
    case Op::max:
      return share_among_maxima(result, g, 0);
    case Op::matmul:
      return first ? matrix_product(g, swap_last_axes(other))
                   : matrix_product(swap_last_axes(other), g);
    case Op::cholesky:
      return uncholesky(g, result);
    case Op::solve:
      return unsolve(g, result, first);
    case Op::rsqrt:
    case Op::cbrt:
    case Op::erf:
    case Op::erfc:
    case Op::erfinv:
    case Op::lgamma:
    case Op::digamma:
    case Op::polygamma:
    case Op::zeta:
    case Op::remainder:
      return special_function_rule(result, g, operand);
    case Op::scatter_set:
    case Op::scatter_multiply:
    case Op::scatter_max:
    case Op::scatter_min:
    case Op::cumsum:
    case Op::cumprod:
    case Op::cummax:
      return sequence_rule(result, g, operand);
    case Op::solve_triangular:
    case Op::lu:
    case Op::qr:
    case Op::eigh:
    case Op::svd:
      return factorisation_rule(result, g, operand);
    case Op::host:
      reject("pure_callback", all,
             "it has no derivative, so pass its arguments through stop_gradient");
    case Op::complex:
    case Op::scan:
    case Op::while_loop:
    case Op::cond:
    case Op::result:
    case Op::slice:
    case Op::concatenate:
    case Op::sort:
    case Op::unpack:
    case Op::sparse_product:
    case Op::sparse_total:
    case Op::sparse_gram:
    case Op::gram:
    case Op::substitute:
      break;
  }
  reject(primitive(result->op).name, all, "it has no derivative rule");
}

}  // namespace samebits::detail

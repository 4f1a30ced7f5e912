#include "learn/curvature.h"

#include <algorithm>

#include "learn/inverse_hessian.h"
#include "ops/ops.h"
#include "runtime/values.h"

namespace samebits::detail {

CurvatureForm choose_curvature_form(Index rows, Index inputs, Index outputs, bool frugal) {
  // In multiply-adds. The exponential and the other work on a margin cost about 40.
  const auto m = static_cast<double>(rows);
  const auto n = static_cast<double>(inputs + 1);
  const auto k = static_cast<double>(outputs);
  const double evaluation = frugal ? 0 : m * k * ((2 * n) + 40);
  const auto affordable = [&](double products, double matrices, double size, double evaluations) {
    constexpr double kUnnoticed = 1e9;  // A few hundredths of a second.
    constexpr double kMostElements = 1 << 24;
    const double elements = matrices * size * size;
    return elements <= kMostElements &&
           products + (elements * size / 3) <= std::max(kUnnoticed, evaluations * evaluation);
  };
  // Each step down takes several times as many evaluations, so it must save about that many.
  const double gram = m * n * n;
  if (affordable(outputs == 1 ? gram : k * (k + 1) / 4 * gram, 1, k * n, 64))
    return CurvatureForm::whole;
  if (m < n && affordable(m * m * n, k, m, 2048)) return CurvatureForm::dual;
  if (affordable(k * gram, k, n, 128)) return CurvatureForm::class_blocks;
  if (affordable(gram, k, n, 2048)) return CurvatureForm::kronecker;
  return CurvatureForm::diagonal;
}

CurvaturePreconditioner::CurvaturePreconditioner(const Problem& problem, CurvatureForm form)
    : problem_(problem), form_(form), ridge_(allocate(problem.dtype(), {})) {
  const Tensor parameters = placeholder(problem.dtype(), {problem.parameter_count()});
  const Tensors factors = factorise(problem, parameters, ridge_, form);
  for (const Tensor& factor : factors) factors_.push_back(allocate(factor.dtype(), factor.shape()));
  build_ = std::make_unique<Function>(Tensors{parameters}, factors);
}

Tensor CurvaturePreconditioner::apply(const Tensor& vector) const {
  // Adding one vector to every class's parameters changes no probability, and the optimum has none
  // of it. The blocks would stir that direction up, and it would be slow to die down.
  const auto balance = [&](const Tensor& by_class) {
    if (problem_.objective->link != Link::softmax) return by_class;
    return by_class - (sum(by_class, 0) / static_cast<double>(problem_.outputs));
  };
  const Tensor by_class = reshape(vector, {problem_.outputs, problem_.inputs() + 1});
  return reshape(balance(apply_inverse(problem_, factors_, balance(by_class), form_)),
                 vector.shape());
}

Preconditioner::Change CurvaturePreconditioner::refresh(Index iteration, Region point) {
  if (iteration != next_build_) return Change::none;
  next_build_ = problem_.objective->quadratic ? -1 : std::max<Index>(3, 2 * iteration);
  std::vector<Region> memory = {point};
  for (const Tensor& factor : factors_) memory.push_back(memory_of(factor));
  for (double ridge = least_ridge(problem_.dtype()); ridge < 1;) {
    write_values({&ridge, 1}, problem_.dtype(), memory_of(ridge_));
    (*build_)(memory);
    if (values_of(factors_.back())[0] != 0) break;
    ridge *= 16;
  }
  return form_ == CurvatureForm::whole ? Change::exact : Change::rebuilt;
}

}  // namespace samebits::detail

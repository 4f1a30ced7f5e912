#include "learn/curvature.h"

#include <algorithm>

#include "ops/ops.h"
#include "runtime/values.h"

namespace samebits::detail {
namespace {

// Added to the unit diagonal, and the floor of the pivots. It is a little above the rounding error
// of the sums, so that a singular curvature (softmax, collinear columns) still has a factor.
double ridge_for(DType dtype) { return dtype == DType::f64 ? 0x1p-40 : 0x1p-18; }

// Few and long leaves for a large result, which would otherwise cost more to merge and to hold than
// to compute.
Index leaf_for(Index rows, Index results) {
  constexpr Index kLargeResult = Index{1} << 16;
  constexpr Index kFewLeaves = 16;
  if (results < kLargeResult) return kLeaf;
  return std::max(kLeaf, Index(std::bit_ceil(std::uint64_t(ceil_div(rows, kFewLeaves)))));
}

// For each column c of `weights`, the sum over rows of c x x'.
Tensor weighted_grams(const Tensor& weights, const Tensor& x) {
  const Index rows = x.shape()[0];
  const Index size = x.shape()[1];
  const Index count = weights.shape()[1];
  const Tensor scaled = reshape(expand_dims(weights, 2) * expand_dims(x, 1), {rows, count * size});
  return reshape(matmul(transpose(scaled), x, leaf_for(rows, count * size * size)),
                 {count, size, size});
}

// In each row, a[i] b[j] for every i < j, with diagonal[i] before each run of i.
Tensor pack_pairs(const Tensor& diagonal, const Tensor& a, const Tensor& b) {
  const Index size = a.shape()[1];
  Tensors runs;
  for (Index i = 0; i < size; ++i) {
    runs.push_back(slice(diagonal, 1, i, i + 1));
    runs.push_back(slice(a, 1, i, i + 1) * slice(b, 1, i + 1, size));
  }
  return concatenate(runs, 1);
}

// Turns the first axis of a matrix, which is in that order, into the two of a symmetric matrix.
Tensor unpack_pairs(const Tensor& packed, Index size) {
  const Index rest = packed.shape()[1];
  Tensors runs;
  for (Index i = 0, first = 0; i < size; first += size - i++) {
    runs.push_back(full(packed.dtype(), {i, rest}, 0));
    runs.push_back(slice(packed, 0, first, first + size - i));
  }
  const Tensor upper = reshape(concatenate(runs, 0), {size, size, rest});
  return where(expand_dims(eye(packed.dtype(), size), 2), upper,
               upper + transpose(upper, {1, 0, 2}));
}

// The softmax Hessian, as one matrix. It is symmetric in the classes and in the inputs separately,
// so a quarter of it is computed.
Tensor coupled_grams(const Tensor& diagonal, const Tensor& p, const Tensor& weight,
                     const Tensor& x) {
  const Index classes = p.shape()[1];
  const Index size = x.shape()[1];
  const Tensor class_pairs = pack_pairs(diagonal, p * -weight, p);
  const Tensor input_pairs = pack_pairs(square(x), x, x);
  const Index leaf = leaf_for(x.shape()[0], class_pairs.shape()[1] * input_pairs.shape()[1]);
  const Tensor by_class = unpack_pairs(matmul(transpose(class_pairs), input_pairs, leaf), classes);
  const Tensor flat = reshape(by_class, {classes * classes, input_pairs.shape()[1]});
  const Tensor blocks =
      reshape(unpack_pairs(transpose(flat), size), {size, size, classes, classes});
  return reshape(transpose(blocks, {2, 0, 3, 1}), {1, classes * size, classes * size});
}

// Of the summed loss, without the penalty: a batch of matrices, or for `diagonal` of vectors.
Tensor data_curvature(const Problem& problem, const Tensor& parameters, CurvatureForm form) {
  const Tensor margin = training_margins(problem, Affine::unflatten(parameters, problem.outputs));
  // Where a loss is not convex, the size of its curvature still gives the right scale.
  const Tensor h = abs(margin_curvature(*problem.objective, margin, problem.y)) * problem.weight;
  const Tensor class_totals = transpose(sum(h, 0));
  if (form == CurvatureForm::diagonal) {
    return concatenate({matmul(transpose(h), square(problem.x)), class_totals}, 1);
  }
  const Tensor x = concatenate({problem.x, full(problem.dtype(), {problem.rows(), 1}, 1)}, 1);
  if (form == CurvatureForm::kronecker) {
    return expand_dims(class_totals / sum(class_totals, 0), 2) * weighted_grams(sum(h, 1), x);
  }
  if (form == CurvatureForm::class_blocks || problem.outputs == 1) return weighted_grams(h, x);
  return coupled_grams(h, softmax(margin, 1), problem.weight, x);
}

Tensors factorise(const Problem& problem, const Tensor& parameters, CurvatureForm form) {
  const DType dtype = problem.dtype();
  const Tensor data = data_curvature(problem, parameters, form);
  const Shape vectors = {data.shape()[0], data.shape()[1]};
  const Affine penalised{full(dtype, {problem.outputs, problem.inputs()}, problem.l2),
                         full(dtype, {problem.outputs, 1}, 0)};
  const Tensor identity = eye(dtype, vectors[1]);
  const Tensor data_diagonal = data.rank() == 2 ? data : reshape(dot(data, identity, 2), vectors);
  const Tensor diagonal = data_diagonal + reshape(penalised.flatten(), vectors);
  // A parameter without curvature has no gradient either, and stays where it is.
  const Tensor scale = where(less(0.0, diagonal), 1.0 / sqrt(diagonal), 0.0);
  const Tensor scale_of_mean = scale * sqrt(full(dtype, {}, problem.total_weight));
  if (data.rank() == 2) return {scale_of_mean};
  const double ridge = ridge_for(dtype);
  const Tensor unit =
      where(identity, 1 + ridge, data * expand_dims(scale, 2) * expand_dims(scale, 1));
  const Tensor factor = cholesky(unit, ridge);
  return {scale_of_mean, factor, transpose(factor, {0, 2, 1})};
}

}  // namespace

CurvatureForm choose_curvature_form(Index rows, Index inputs, Index outputs) {
  // In multiply-adds. The exponential and the other work on a margin cost about 40.
  const auto n = static_cast<double>(inputs + 1);
  const auto k = static_cast<double>(outputs);
  const double evaluation = static_cast<double>(rows) * k * ((2 * n) + 40);
  const double gram = static_cast<double>(rows) * n * n;
  const double factor = n * n * n / 3;
  const auto affordable = [&](double cost, double evaluations) {
    constexpr double kUnnoticed = 1e9;  // A few hundredths of a second.
    return cost <= std::max(kUnnoticed, evaluations * evaluation);
  };
  constexpr double kMostElements = 1 << 24;
  if (k * n * n > kMostElements) return CurvatureForm::diagonal;
  // Each step down takes several times as many evaluations, so it must save about that many.
  const double whole = ((outputs == 1 ? 1 : k * (k + 1) / 4) * gram) + (k * k * k * factor);
  if (k * k * n * n <= kMostElements && affordable(whole, 64)) return CurvatureForm::whole;
  if (affordable(k * (gram + factor), 128)) return CurvatureForm::class_blocks;
  if (affordable(gram + (k * factor), 512)) return CurvatureForm::kronecker;
  return CurvatureForm::diagonal;
}

CurvaturePreconditioner::CurvaturePreconditioner(const Problem& problem, CurvatureForm form)
    : objective_(problem.objective), outputs_(problem.outputs), form_(form) {
  const Tensor parameters = placeholder(problem.dtype(), {problem.parameter_count()});
  const Tensors factors = factorise(problem, parameters, form);
  for (const Tensor& factor : factors) factors_.push_back(allocate(factor.dtype(), factor.shape()));
  build_.emplace(Tensors{parameters}, factors);
}

Tensor CurvaturePreconditioner::apply(const Tensor& vector) const {
  // Adding one vector to every class's parameters changes no probability, and the optimum has none
  // of it. The blocks would stir that direction up, and it would be slow to die down.
  const auto balance = [&](const Tensor& flat) {
    if (objective_->link != Link::softmax) return flat;
    const Tensor by_class = reshape(flat, {outputs_, flat.size() / outputs_});
    return by_class - (sum(by_class, 0) / static_cast<double>(outputs_));
  };
  const Tensor& scale = factors_[0];
  Tensor result = reshape(balance(vector), scale.shape()) * scale;
  if (form_ != CurvatureForm::diagonal) {
    result = solve_triangular(transpose(factors_[1], {0, 2, 1}), result, false);
    result = solve_triangular(transpose(factors_[2], {0, 2, 1}), result, true);
  }
  return reshape(balance(result * scale), vector.shape());
}

Preconditioner::Change CurvaturePreconditioner::refresh(Index iteration, Region point) {
  if (iteration != next_build_) return Change::none;
  next_build_ = objective_->quadratic ? -1 : std::max<Index>(3, 2 * iteration);
  std::vector<Region> memory = {point};
  for (const Tensor& factor : factors_) memory.push_back(memory_of(factor));
  (*build_)(memory);
  return form_ == CurvatureForm::whole ? Change::exact : Change::rebuilt;
}

}  // namespace samebits::detail

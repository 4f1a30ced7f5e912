#include "optim/dense_direction.h"

#include <algorithm>
#include <cmath>

#include "math/scalar.h"
#include "ops/ops.h"
#include "runtime/values.h"

namespace samebits::detail {
namespace {

// A member of Broyden's family: theta is 0 for BFGS and 1 for DFP. H is first divided by tau.
struct Member {
  double theta, tau;
};

// The choice of Urban, Stefanou and Pons, which Kiyani and others call SSBroyden2. b = s'Bs / y's
// and h = y'Hy / y's.
Member choose_member(Update update, double b, double h, Index variables) {
  const double shrink = std::min(1.0, 1 / b);
  const double a = (b * h) - 1;  // At 0, all members are the same.
  if (update == Update::ssbfgs || variables == 1 || a < 1e-10) return {0, shrink};
  const double least_ratio = std::min(1.0, h / (1 + a) / (1 + std::sqrt(a / (1 + a))));
  const double theta = std::max((least_ratio - 1) / a, std::min(1 / least_ratio, (1 - b) / b));
  const double sigma = 1 + (theta * a);
  const double root = scalar::pow(std::abs(sigma), 1 / (1 - static_cast<double>(variables)));
  return {theta, theta <= 0 ? std::min(shrink * root, sigma) : shrink * std::min(root, 1 / theta)};
}

}  // namespace

// H becomes keep H - u u' + sign v v' + w w', where u is a multiple of Hy, w one of s, and v has
// parts of both. As a sum of squares it stays symmetric to the last bit.
struct DenseDirection::Change {
  double keep = 1, sign = 1;
  double u_hy = 0, v_s = 0, v_hy = 0, w_s = 0;
};

DenseDirection::DenseDirection(VectorSpace space, Update update, Preconditioner* preconditioner,
                               bool projected)
    : space_(space),
      update_(update),
      preconditioner_(preconditioner),
      inverse_(allocate(space.dtype, {space.padded(), space.padded()})),
      s_(space.zeros()),
      y_(space.zeros()),
      g_(space.zeros()),
      hy_(space.zeros()),
      hg_(space.zeros()),
      terms_(allocate(space.dtype, {3, space.padded()})),
      descent_(space.zeros()),
      unit_(space.dtype, 1),
      change_(space.dtype, 6),
      products_(space.dtype, 3),
      factor_(space.dtype, 1),
      figure_(space.dtype, 1),
      rescale_(compile_rescale(space, unit_.tensor)),
      differences_(compile_differences(space, unit_.tensor, projected)) {
  const Tensor& s = s_.tensor;
  const Tensor& g = g_.tensor;
  const Tensor& hy = hy_.tensor;
  const Tensors given = {space.argument(), space.argument()};
  slope_ = compile_step(given, {dot_along(given[0] - given[1], g, 0)});
  measure_ = compile_step({}, {stack({dot(s, y_.tensor), dot(hy, y_.tensor), dot(s, g)})});
  const Tensor direction = descent_.tensor * factor_.tensor;
  propose_ = compile_step({given[0]}, {direction, direction + given[0]});

  const Tensors c = unstack(change_.tensor);
  const auto with_signs = [&](const Tensors& terms) {
    return Tensors{-terms[0], c[1] * terms[1], terms[2]};
  };
  const Tensors terms = {c[2] * hy, fma(c[3], s, c[4] * hy), c[5] * s};
  Tensor descent = c[0] * hg_.tensor;
  for (int i = 0; const Tensor& term : with_signs(terms))
    descent = fma(term, dot(terms[i++], g), descent);
  defer_ = compile_step({}, {stack(terms), descent, dot(descent, g)});

  const Tensor before = placeholder(space.dtype, inverse_.tensor.shape(), 0);
  Tensor after = c[0] * before;
  for (Index i = 0; const Tensor& term : with_signs(unstack(terms_.tensor))) {
    after = fma(expand_dims(term, 1), get(terms_.tensor, {i++}), after);
  }
  pass_ = compile_step({before}, {after, dot_along(after, y_.tensor, 1), dot_along(after, g, 1)});
}

void DenseDirection::defer(const Change& change) {
  change_.values = {change.keep, change.sign, change.u_hy, change.v_s, change.v_hy, change.w_s};
  change_.write();
  // A pair that is not finite would spoil even terms of 0.
  if (change.w_s == 0) {
    for (const Vector* vector : {&s_, &hy_})
      write_values(std::vector<double>(space_.padded()), space_.dtype, *vector);
  }
  defer_({terms_, descent_, figure_});
  norm_ = figure_.read()[0];
}

void DenseDirection::restart(Region steepest, double unit) {
  pairs_ = 0;
  scale_ = preconditioner_ != nullptr && preconditioner_->has_scale() ? 1 / unit : 0;
  unit_.write(unit);
  rescale_({steepest, g_});
  const auto apply = [&](Region vector, Region product) {
    if (preconditioner_ == nullptr) return copy_bytes(vector, product);
    preconditioner_->apply(space_.unpadded(vector), space_.unpadded(product));
  };
  const Index bytes = s_.memory.bytes;
  std::vector<double> basis(space_.padded());
  for (Index i = 0; i < space_.padded(); ++i) {
    basis[i] = i < space_.size ? 1 : 0;
    write_values(basis, space_.dtype, s_);
    basis[i] = 0;
    const Region row = inverse_.memory.part(i * bytes, bytes);
    copy_bytes(s_, row);
    if (i < space_.size) apply(s_, row);
  }
  apply(g_, hg_);
  defer({});
}

DenseDirection::Change DenseDirection::change_for(double slope_before) {
  measure_({products_});
  const std::vector<double>& products = products_.read();
  const double ys = products[0];
  const double yhy = products[1];
  if (!is_usable_pair(ys, yhy, products[2], space_.dtype)) return {};
  // The first pair sets the scale of H, as every pair does in L-BFGS. The step was along Hg, so
  // s'Bs needs no B. Where a bound has bent the step, this falls short, but b h is never below 1.
  const double first = pairs_ == 0 ? ys / yhy : 1;
  const double h = first * (yhy / ys);
  const double b = std::max(1 / h, (slope_before / ys) * (slope_before / (first * norm_)));
  const auto [theta, tau] = choose_member(update_, b, h, space_.size);
  const double phi = (1 - theta) / (1 + (((b * h) - 1) * theta));
  const double keep = first / tau;
  const double v = std::sqrt(keep * std::abs(phi)) * std::sqrt(yhy);
  if (!std::isnormal(keep) || !std::isfinite(v)) return {};
  ++pairs_;
  scale_ = 1;
  return {keep,     phi < 0 ? -1.0 : 1.0, std::sqrt(keep) / std::sqrt(yhy), v / ys,
          -v / yhy, 1 / std::sqrt(ys)};
}

void DenseDirection::advance(const Iterate& from, const Iterate& to, Region steepest,
                             bool /*rebuilt*/) {
  slope_({to.x, from.x, figure_});
  const double slope_before = figure_.read()[0];
  differences_({to.x, from.x, to.gradient, from.gradient, steepest, s_, y_, g_});
  pass_({inverse_, inverse_, hy_, hg_});
  defer(change_for(slope_before));
}

Direction::Proposal DenseDirection::propose(const FirstStep& first, Region x, Region direction,
                                            Region end) {
  const double scale = scale_ != 0 ? scale_ : first.scale(norm_, unit_.values[0]);
  factor_.write(-scale);
  propose_({x, direction, end});
  return {-scale * norm_, scale_ != 0};
}

void DenseDirection::transfer(Snapshot& snapshot) {
  snapshot.fields("dense.figures", pairs_, norm_, scale_, unit_.values[0]);
  snapshot.array("dense.change", change_.values);
  unit_.write();
  change_.write();
  snapshot.tensor("dense.inverse", inverse_.tensor);
  snapshot.tensor("dense.terms", terms_.tensor);
  snapshot.tensor("dense.gradient", g_.tensor);
  snapshot.tensor("dense.descent", descent_.tensor);
}

}  // namespace samebits::detail

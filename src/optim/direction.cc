#include "optim/direction.h"

#include <algorithm>
#include <cmath>

#include "ops/ops.h"
#include "runtime/values.h"

namespace samebits::detail {
namespace {

Tensor vector_like(const Tensor& like) {
  return placeholder(like.dtype(), like.shape(), like->attributes.axis);
}

Tensor history_like(const Tensor& like, int capacity) {
  const int axis = like->attributes.axis == kNoAxis ? kNoAxis : 1;
  return allocate(like.dtype(), {capacity, like.size()}, axis);
}

Function compile_scale_gradient(const Tensor& like, const Tensor& unit, const Preconditioner* m) {
  const Tensor g = vector_like(like);
  return {{g}, {m != nullptr ? m->apply(g * unit) : g * unit}};
}

Function compile_differences(const Tensor& like, const Tensor& unit, bool preconditioned) {
  Tensors vectors(6);
  std::ranges::generate(vectors, [&] { return vector_like(like); });
  Tensors outputs = {vectors[0] - vectors[1], (vectors[2] * unit) - (vectors[3] * unit)};
  if (preconditioned) outputs.push_back(vectors[4] - vectors[5]);
  return {vectors, outputs};
}

Function compile_inner_products(const Tensor& like, const Tensor& unit, const Tensor& s,
                                const Tensor& y) {
  const Tensor new_y = vector_like(like);
  const Tensor new_u = vector_like(like);
  const Tensor g = vector_like(like);
  const Tensor z = vector_like(like);
  return {
      {new_y, new_u, g, z},
      {concatenate({dot(s, new_y, 1), dot(y, new_u, 1), dot(s, g * unit, 1), dot(y, z, 1)}, 0)}};
}

Function compile_combine(const Tensor& like, const Tensor& unit, const Tensor& scale,
                         const Tensor& s, const Tensor& u, const Tensor& weights) {
  const Tensor x = vector_like(like);
  const Tensor g = vector_like(like);
  const Tensor z = vector_like(like);
  const Index m = s.shape()[0];
  const Tensor past = matmul(slice(weights, 1, 0, m), s) + matmul(slice(weights, 1, m, 2 * m), u);
  const Tensor d = reshape(fma(slice(weights, 1, 2 * m, (2 * m) + 1), z, past), like.shape());
  const Tensors figures = {dot(g * unit, d, 0), max(abs(d * scale), 0), max(abs(x * scale), 0)};
  return {{x, g, z}, {d, concatenate(figures, 0)}};
}

}  // namespace

CompactDirection::CompactDirection(const Tensor& like, int history,
                                   const Preconditioner* preconditioner, const Tensor& unit,
                                   const Tensor& scale)
    : dtype_(like.dtype()),
      capacity_(history),
      preconditioned_(preconditioner != nullptr),
      s_(history_like(like, history)),
      y_(history_like(like, history)),
      u_(preconditioned_ ? history_like(like, history) : y_),
      z_(allocate(dtype_, like.shape())),
      spare_(allocate(dtype_, like.shape())),
      weights_(allocate(dtype_, {1, (Index{2} * history) + 1})),
      products_(allocate(dtype_, {4, history})),
      figures_(allocate(dtype_, {3})),
      scale_gradient_(compile_scale_gradient(like, unit, preconditioner)),
      differences_(compile_differences(like, unit, preconditioned_)),
      inner_products_(compile_inner_products(like, unit, s_, y_)),
      combine_(compile_combine(like, unit, scale, s_, u_, weights_)),
      sy_(Index{history} * history),
      yu_(sy_.size()),
      inner_(products_.size()),
      coefficients_(weights_.size()),
      work_(history) {
  if (preconditioned_) {
    const Tensor vector = vector_like(like);
    precondition_.emplace(Tensors{vector}, Tensors{preconditioner->apply(vector)});
  }
}

Region CompactDirection::row(const Tensor& matrix, int slot) const {
  return memory_of(matrix).part(slot * z_.bytes(), z_.bytes());
}

void CompactDirection::restart(const Iterate& at, double unit) {
  ages_.clear();
  gamma_ = preconditioned_ ? 1 / unit : gamma_ * (unit_ / unit);
  unit_ = unit;
  scale_gradient_({at.gradient, memory_of(z_)});
}

void CompactDirection::advance(const Iterate& from, const Iterate& to, bool rebuilt) {
  const int slot = ages_.empty() ? 0 : (ages_.back() + 1) % capacity_;
  std::erase(ages_, slot);
  ages_.push_back(slot);
  std::swap(z_, spare_);
  scale_gradient_({to.gradient, memory_of(z_)});
  const std::array memory = {to.x,          from.x,        to.gradient,
                             from.gradient, memory_of(z_), memory_of(spare_),
                             row(s_, slot), row(y_, slot), row(u_, slot)};
  differences_(std::span(memory).first(preconditioned_ ? 9 : 8));
  if (rebuilt && precondition_) {
    for (const int old : ages_) {
      (*precondition_)({row(y_, old), row(u_, old)});
      if (old != slot) measure(old, to.gradient);
    }
  }
  measure(slot, to.gradient);

  const double gamma = sy_[(slot * capacity_) + slot] / yu_[(slot * capacity_) + slot];
  if (sy_[(slot * capacity_) + slot] > 0 && gamma > 0 && std::isfinite(gamma)) {
    gamma_ = gamma;
  } else {
    // The pair shows no curvature. Its slot is still multiplied by 0, so it must stay finite.
    ages_.pop_back();
    const std::vector<double> zeros(z_.size());
    for (const Tensor& matrix : {s_, y_, u_}) write_values(zeros, dtype_, row(matrix, slot));
  }
}

void CompactDirection::measure(int slot, Region gradient) {
  inner_products_({row(y_, slot), row(u_, slot), gradient, memory_of(z_), memory_of(products_)});
  read_values(memory_of(products_), dtype_, inner_);
  for (const int other : ages_) {
    sy_[(other * capacity_) + slot] = inner_[other];
    yu_[(other * capacity_) + slot] = yu_[(slot * capacity_) + other] = inner_[capacity_ + other];
  }
}

// With R the upper triangle of S'Y, in order of age, and D its diagonal:
//   q = R^-1 S'g,   p = R^-T ((D + gamma Y'U) q - gamma Y'z),   direction = gamma U q - S p - gamma
//   z.
void CompactDirection::solve_for_weights() {
  const auto count = std::ssize(ages_);
  const auto entry = [&](const std::vector<double>& matrix, Index i, Index j) {
    return matrix[(ages_[i] * capacity_) + ages_[j]];
  };
  std::vector<double>& q = work_;
  for (Index i = count - 1; i >= 0; --i) {
    double rest = inner_[(2 * capacity_) + ages_[i]];
    for (Index j = i + 1; j < count; ++j) rest -= entry(sy_, i, j) * q[j];
    q[i] = rest / entry(sy_, i, i);
  }
  std::ranges::fill(coefficients_, 0.0);
  for (Index i = 0; i < count; ++i) {
    double inner = -inner_[(3 * capacity_) + ages_[i]];
    for (Index j = 0; j < count; ++j) inner += entry(yu_, i, j) * q[j];
    double rest = (entry(sy_, i, i) * q[i]) + (gamma_ * inner);
    for (Index j = 0; j < i; ++j) rest += entry(sy_, j, i) * coefficients_[ages_[j]];
    coefficients_[ages_[i]] = -rest / entry(sy_, i, i);
    coefficients_[capacity_ + ages_[i]] = gamma_ * q[i];
  }
  coefficients_.back() = -gamma_;
}

CompactDirection::Proposal CompactDirection::propose(const Iterate& at, Region direction) {
  std::array<double, 3> figures{};
  const auto combine = [&] {
    write_values(coefficients_, dtype_, memory_of(weights_));
    combine_({at.x, at.gradient, memory_of(z_), direction, memory_of(figures_)});
    read_values(memory_of(figures_), dtype_, figures);
  };
  solve_for_weights();
  if (gamma_ == 0) {
    // The first step has length 1. Along -z, the slope is minus the squared length.
    coefficients_.back() = -1;
    combine();
    coefficients_.back() = -1 / std::sqrt(-figures[0]);
  }
  combine();
  return {figures[0], figures[1], figures[2], gamma_ != 0};
}

}  // namespace samebits::detail

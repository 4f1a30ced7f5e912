#include "optim/lbfgs_direction.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/ops.h"
#include "runtime/values.h"

namespace samebits::detail {
namespace {

// The history's products with one vector, and one pair's with its own change.
CachedFunction compile_measure(VectorSpace space, const Tensor& history) {
  const Tensor pair = placeholder(space.dtype, {2, space.padded()}, history->attributes.axis);
  const Tensors given = {space.argument(), pair, space.argument()};
  return compile_step(given, {dot_along(history, given[0], 1), dot_along(pair, given[2], 1)});
}

// What `compile_differences` and `compile_measure` would give, with the history left as it is: its
// products, the five of the new rows, and then the value and the slope.
constexpr Index kPreviewedBeyondHistory = 7;

CachedFunction compile_preview(VectorSpace space, const Tensor& history, const Tensor& unit) {
  Tensors given(5);
  std::ranges::generate(given, [&] { return space.argument(); });
  given.push_back(placeholder(space.dtype, {1}));
  const Tensor s = given[0] - given[1], y = (given[2] - given[3]) * unit, g = given[2] * unit;
  const auto dot = [](const Tensor& a, const Tensor& b) { return dot_along(a, b, 0); };
  return compile_step(
      given, {concatenate({reshape(dot_along(history, g, 1), {-1}), dot(s, g), dot(y, g), dot(g, g),
                           dot(s, y), dot(y, y), given[5], dot(given[2], given[4])},
                          0)});
}

CachedFunction compile_combine(VectorSpace space, const Tensor& history, const Tensor& weights) {
  const Tensor x = space.argument();
  const Tensor direction = matmul(expand_dims(weights, 0), history);
  return compile_step({x}, {direction, direction + x});
}

}  // namespace

LbfgsDirection::LbfgsDirection(VectorSpace space, int history, Preconditioner* preconditioner,
                               bool projected)
    : space_(space),
      capacity_(history),
      bytes_(space.padded() * size_of(space.dtype)),
      preconditioner_(preconditioner),
      projected_(projected),
      history_(space.zeros((2 * capacity_) + 1)),
      unit_(space.dtype, 1),
      weights_(space.dtype, (2 * capacity_) + 1),
      products_(space.dtype, (2 * capacity_) + 3),
      rescale_(compile_rescale(space, unit_.tensor)),
      differences_(compile_differences(space, unit_.tensor, projected)),
      measure_(compile_measure(space, history_.tensor)),
      combine_(compile_combine(space, history_.tensor, weights_.tensor)),
      form_(history),
      pair_products_(products_.values.size()) {
  if (preconditioner == nullptr) return;
  changes_.emplace(space.zeros(capacity_ + 2));
  const Tensors given = {space.argument(), space.argument()};
  subtract_ = compile_step(given, {given[0] - given[1]});
}

Region LbfgsDirection::change(Index slot) const {
  return changes_ ? changes_->memory.part(slot * bytes_, bytes_) : rows((2 * slot) + 1);
}

Region LbfgsDirection::scaled_gradient() const {
  return changes_ ? change(capacity_) : preconditioned_gradient();
}

void LbfgsDirection::apply(Region vector, Region product) {
  preconditioner_->apply(space_.unpadded(vector), space_.unpadded(product));
}

void LbfgsDirection::measure(Region vector, Index slot) {
  const Index first = weights_.memory.bytes;
  measure_.run_unchecked({vector, rows(2 * slot, 2), change(slot), products_.memory.part(0, first),
                          products_.memory.part(first, products_.memory.bytes - first)});
  products_.read();
}

std::optional<Direction::Preview> LbfgsDirection::preview(const Iterate& from, const Iterate& to,
                                                          Region direction, Region value) {
  if (changes_ || projected_) return std::nullopt;
  if (!previewed_) {
    preview_ = compile_preview(space_, history_.tensor, unit_.tensor);
    previewed_.emplace(space_.dtype, std::ssize(weights_.values) + kPreviewedBeyondHistory);
  }
  preview_({to.x, from.x, to.gradient, from.gradient, direction, value, *previewed_});
  const std::vector<double>& figures = previewed_->read();
  return Preview{figures.end()[-2], figures.back()};
}

void LbfgsDirection::take_previewed(const std::vector<double>& figures, Index slot) {
  const auto own = figures.end() - kPreviewedBeyondHistory;
  std::copy(figures.begin(), own, products_.values.begin());
  std::copy_n(own, 2, products_.values.begin() + (2 * slot));
  std::copy_n(own + 2, 3, products_.values.end() - 3);
}

// An empty slot is still multiplied by weights of 0, so it must stay finite.
void LbfgsDirection::erase(Index slot) {
  const std::vector<double> zeros(space_.padded());
  for (const Region row : {rows(2 * slot), rows((2 * slot) + 1), change(slot)}) {
    write_values(zeros, space_.dtype, row);
  }
  products_.values[2 * slot] = products_.values[(2 * slot) + 1] = 0;
}

void LbfgsDirection::restart(Region steepest, double unit) {
  form_.clear();
  const bool has_scale = preconditioner_ != nullptr && preconditioner_->has_scale();
  scale_ = has_scale ? 1 / unit : scale_ * (unit_.values[0] / unit);
  unit_.write(unit);
  rescale_({steepest, scaled_gradient()});
  if (changes_) apply(scaled_gradient(), preconditioned_gradient());
  measure(scaled_gradient(), 0);
  for (Index row = 0; row < 2 * capacity_; ++row) {
    if (!std::isfinite(products_.values[row])) erase(row / 2);
  }
}

void LbfgsDirection::precondition(const Tensor& changes, Index slot, bool rebuilt) {
  const Region current = preconditioned_gradient();
  const Region previous = change(capacity_ + 1);
  copy_bytes(current, previous);
  apply(scaled_gradient(), current);
  if (!rebuilt && !projected_) return subtract_({current, previous, rows((2 * slot) + 1)});
  for (int other = 0; other < capacity_; ++other) {
    if (other == slot || (rebuilt && form_.holds(other))) {
      apply(change(other), rows((2 * Index{other}) + 1));
    }
  }
  if (!rebuilt) return;
  const Tensor gram = allocate(space_.dtype, {capacity_, capacity_});
  if (!gram_) {
    const Shape pairs = {capacity_, 2, space_.padded()};
    const Tensor u = slice(reshape(slice(history_.tensor, 0, 0, 2 * capacity_), pairs), 1, 1, 2);
    const Tensor y = slice(changes, 0, 0, capacity_);
    const Tensor products = matmul(reshape(u, y.shape()), transpose(y));
    gram_ = compile_step({}, {(products + transpose(products)) * 0.5});
  }
  gram_({memory_of(gram)});
  std::vector<double> values = values_of(gram);
  // Only the new pair can have overflowed, and `add` replaces its products.
  std::ranges::replace_if(values, [](double value) { return !std::isfinite(value); }, 0.0);
  form_.set_gram(values);
}

void LbfgsDirection::advance(const Iterate& from, const Iterate& to, Region steepest,
                             bool rebuilt) {
  const Index slot = form_.make_room();
  differences_.run_unchecked({to.x, from.x, to.gradient, from.gradient, steepest, rows(2 * slot),
                              change(slot), scaled_gradient()});
  if (changes_) precondition(changes_->tensor, slot, rebuilt);

  // Where they can be, the older pairs' products with the change are the differences of those with
  // the gradients. That halves the arithmetic, and rounds no worse than the change itself.
  const bool by_differences = !projected_ && !rebuilt;
  if (!by_differences) measure(change(slot), slot);
  std::swap(pair_products_, products_.values);
  if (previewed_) {
    take_previewed(previewed_->values, slot);
  } else {
    measure(scaled_gradient(), slot);
  }
  for (Index row = 0; by_differences && row < 2 * capacity_; ++row) {
    pair_products_[row] = products_.values[row] - pair_products_[row];
  }
  const double curvature = pair_products_[2 * slot] = products_.values.end()[-2];
  const double norm = pair_products_[(2 * slot) + 1] = products_.values.back();

  if (is_usable_pair(curvature, norm, products_.values[2 * slot], space_.dtype)) {
    form_.add(pair_products_);
    scale_ = curvature / norm;
  } else {
    erase(slot);
  }
}

LbfgsDirection::Proposal LbfgsDirection::propose(const FirstStep& first, Region x, Region direction,
                                                 Region end) {
  const double scale = scale_ != 0 ? scale_ : first.scale(gradient_norm(), unit_.values[0]);
  std::vector<double>& weights = weights_.values;
  form_.solve(products_.values, scale, weights);
  weights.back() = -scale;
  weights_.write();
  combine_.run_unchecked({x, direction, end});
  return {std::inner_product(weights.begin(), weights.end(), products_.values.begin(), 0.0),
          scale_ != 0};
}

void LbfgsDirection::transfer(Snapshot& snapshot) {
  form_.transfer(snapshot);
  snapshot.fields("direction.scale", scale_, unit_.values[0]);
  unit_.write();
  snapshot.array("direction.products", products_.values);
  snapshot.tensor("direction.history", history_.tensor);
  if (changes_) snapshot.tensor("direction.changes", changes_->tensor);
}

}  // namespace samebits::detail

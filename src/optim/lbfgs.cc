#include "optim/lbfgs.h"

#include <algorithm>
#include <cmath>

#include "core/float_mode.h"
#include "ops/ops.h"
#include "runtime/context.h"
#include "runtime/values.h"

namespace samebits::detail {
namespace {

// Shorter vectors fit in the cache whole, and are not worth a pass's overhead.
constexpr Index kTiledLength = 4096;

Tensor allocate_like(const Tensor& start) {
  return allocate(start.dtype(), {start.size()}, start.size() >= kTiledLength ? 0 : kNoAxis);
}

Function compile_move(const Tensor& direction, const Tensor& step) {
  const Tensor x = placeholder(direction.dtype(), direction.shape(), direction->attributes.axis);
  return {{x}, {fma(step, direction, x)}};
}

Function compile_measure(const Tensor& direction, const Tensor& unit) {
  const Tensor g = placeholder(direction.dtype(), direction.shape(), direction->attributes.axis);
  return {{g}, {concatenate({dot(g * unit, direction, 0), max(abs(g), 0)}, 0)}};
}

int largest_exponent(DType dtype) { return dtype == DType::f64 ? 1022 : 126; }

}  // namespace

Iterate Lbfgs::Point::memory() const { return {memory_of(x), memory_of(gradient)}; }

Lbfgs::Lbfgs(const Tensor& start, const LbfgsOptions& options)
    : options_(options),
      dtype_(start.dtype()),
      current_{allocate_like(start), allocate_like(start)},
      trial_{allocate_like(start), allocate_like(start)},
      direction_(allocate_like(start)),
      stray_(allocate_like(start)),
      unit_tensor_(allocate(dtype_, {1})),
      step_(allocate(dtype_, {1})),
      figures_(allocate(dtype_, {2})),
      move_(compile_move(direction_, step_)),
      measure_(compile_measure(direction_, unit_tensor_)),
      rule_(direction_, options.history, options.preconditioner, unit_tensor_,
            options.scale ? options.scale : full(dtype_, {}, 1)),
      stopping_(options.tolerance, dtype_) {
  Function({}, {start, start})({memory_of(current_.x), memory_of(trial_.x)});
}

void Lbfgs::tell(double value) {
  if (done()) return;
  const DefaultFloatMode mode;
  std::array<double, 2> figures{};
  measure_({memory_of(trial_.gradient), memory_of(figures_)});
  read_values(memory_of(figures_), dtype_, figures);
  const auto [slope, largest_gradient] = figures;
  const bool finite = std::isfinite(value) && std::isfinite(largest_gradient);

  if (++evaluations_ == 1) {
    value_ = value;
    if (finite) {
      accept(value, largest_gradient);
    } else {
      status_ = Status::not_finite;
    }
  } else if (const auto verdict = search_.tell(finite ? value * unit_ : kNaN, slope);
             verdict == WolfeSearch::Verdict::accept) {
    ++iterations_;
    accept(value, largest_gradient);
  } else {
    if (finite && value < best_value() - rounding_noise(value, dtype_)) {
      context().backend->copy(memory_of(trial_.x), memory_of(stray_));
      stray_value_ = value;
      stray_is_best_ = true;
    }
    if (verdict == WolfeSearch::Verdict::fail) recover();
  }

  if (!done() && iterations_ >= options_.max_iterations) status_ = Status::max_iterations;
  if (!done() && evaluations_ >= options_.max_evaluations) status_ = Status::max_evaluations;
  if (!done()) propose_step();
  // The verdict was about the current point, not about a lower one seen on the way.
  if (status_ == Status::converged && stray_is_best_) status_ = Status::stalled;
}

void Lbfgs::accept(double value, double largest_gradient) {
  std::swap(current_, trial_);
  value_ = value;
  if (value <= stray_value_ + rounding_noise(value, dtype_)) stray_is_best_ = false;
  if (largest_gradient == 0) {
    status_ = Status::converged;
    return;
  }
  // A third of the exponent range leaves room for squares. Only a wild problem drifts out of it.
  const int limit = largest_exponent(dtype_);
  const int exponent = std::clamp(std::ilogb(largest_gradient), -limit, limit);
  const bool new_unit = iterations_ == 0 || std::abs(exponent + std::ilogb(unit_)) > limit / 3;
  if (new_unit) {
    unit_ = std::ldexp(1.0, -exponent);
    write_values({&unit_, 1}, dtype_, memory_of(unit_tensor_));
  }
  using Change = Preconditioner::Change;
  Preconditioner* const preconditioner = options_.preconditioner;
  const Change change = preconditioner != nullptr
                            ? preconditioner->refresh(iterations_, memory_of(current_.x))
                            : Change::none;
  if (new_unit || change == Change::exact) {
    rule_.restart(current_.memory(), unit_);
  } else {
    rule_.advance(trial_.memory(), current_.memory(), change == Change::rebuilt);
  }
  choose_direction(true);
}

void Lbfgs::choose_direction(bool new_point) {
  const auto descends = [](double slope) { return slope < 0 && std::isfinite(slope); };
  auto proposal = rule_.propose(current_.memory(), memory_of(direction_));
  if (!descends(proposal.slope) && rule_.has_history()) {
    rule_.restart(current_.memory(), unit_);
    proposal = rule_.propose(current_.memory(), memory_of(direction_));
  }
  outlook_ = {value_, std::abs(proposal.slope) / 2 / unit_, proposal.step, proposal.size,
              proposal.informed};
  if (!descends(proposal.slope)) {
    status_ = stopping_.is_solution(outlook_) ? Status::converged : Status::stalled;
  } else if (new_point && stopping_.converged(outlook_, iterations_)) {
    status_ = Status::converged;
  } else {
    search_ =
        WolfeSearch(value_ * unit_, proposal.slope, 1, rounding_noise(value_, dtype_) * unit_);
  }
}

// After a failed search.
void Lbfgs::recover() {
  if (stopping_.is_solution(outlook_)) {
    status_ = Status::converged;
  } else if (rule_.has_history()) {
    rule_.restart(current_.memory(), unit_);
    choose_direction(false);
  } else {
    status_ = Status::stalled;
  }
}

void Lbfgs::propose_step() {
  const double step = search_.step();
  write_values({&step, 1}, dtype_, memory_of(step_));
  move_({memory_of(current_.x), memory_of(trial_.x)});
}

}  // namespace samebits::detail

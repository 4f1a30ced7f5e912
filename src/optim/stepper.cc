#include "optim/stepper.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/float_mode.h"
#include "ops/ops.h"
#include "optim/line_search.h"
#include "optim/stopping.h"
#include "runtime/values.h"

namespace samebits::detail {

// One call of `run`. Values are compared only inside it.
class Stepper::Call {
 public:
  Call(Stepper& stepper, const Evaluate& evaluate, const Options& options)
      : own_(stepper), evaluate_(evaluate), options_(options) {}

  void run() {
    if (!begin()) return;
    for (Index left = options_.max_iterations; left > 0; --left) {
      if (gradient_size_ <= options_.gradient_tolerance) return;
      const double slope = own_.aim(gradient_size_);
      if (!(slope / own_.unit_ < -options_.change_tolerance)) return;
      if (!options_.searches && (left == 1 || spent())) return leap(options_.rate);
      const double before = value_;
      if (!(options_.searches ? search(slope) : take_fixed_step())) return;
      std::swap(own_.current_, own_.trial_);
      const double moved = own_.step_.values[0] * own_.largest_of(own_.direction_);
      if (spent() || moved <= options_.change_tolerance ||
          std::abs(value_ - before) < options_.change_tolerance) {
        return;
      }
    }
  }

 private:
  [[nodiscard]] bool spent() const { return used_ >= options_.max_evaluations; }

  // Says whether the value and the gradient are finite.
  bool evaluate(const Point& at) {
    value_ = evaluate_({own_.space_.unpadded(at.x), own_.space_.unpadded(at.gradient)});
    ++used_;
    ++own_.evaluations_;
    gradient_size_ = own_.largest_of(at.gradient);
    return std::isfinite(value_) && std::isfinite(gradient_size_);
  }

  bool try_step(double step) {
    own_.move(step, own_.trial_.x);
    return evaluate(own_.trial_);
  }

  // The next call evaluates it, perhaps on other data.
  void leap(double step) { own_.move(own_.unchecked_step_ = step, own_.current_.x); }

  bool begin() {
    while (!evaluate(own_.current_)) {
      if (own_.unchecked_step_ == 0) return false;
      leap(own_.unchecked_step_ / 4);
      if (spent()) return false;
    }
    own_.unchecked_step_ = 0;
    return true;
  }

  bool take_fixed_step() {
    for (double step = options_.rate; !try_step(step); step /= 4) {
      if (!spent()) continue;
      leap(step / 4);
      return false;
    }
    return true;
  }

  bool search(double slope) {
    using Verdict = WolfeSearch::Verdict;
    const double unit = own_.unit_;
    const double first = options_.rate * std::exchange(own_.share_, 1);
    WolfeSearch::Line line{value_ * unit, slope, rounding_noise(value_, own_.space_.dtype) * unit,
                           1e-6 * std::abs(value_) * unit};
    WolfeSearch search(line, first);
    Sample lowest{0, value_, slope};
    Verdict verdict = Verdict::go_on;
    do {
      const double step = search.step();
      const bool finite = try_step(step);
      own_.slope_({own_.trial_.gradient, own_.figure_});
      verdict = search.tell(value_ * unit, own_.figure_.read()[0] * unit, step * slope);
      if (verdict == Verdict::accept) return true;
      if (finite && value_ < lowest.value) lowest = {step, value_, 0};
      if (verdict == Verdict::noisy) {
        line.noise = search.noise();
        search = WolfeSearch(line, first);
        verdict = Verdict::go_on;
      }
    } while (verdict == Verdict::go_on && !spent());
    if (lowest.step > 0) {
      leap(lowest.step);
    } else if (verdict == Verdict::go_on) {
      own_.share_ = search.step() / options_.rate;
    } else {
      own_.unit_ = 0;
    }
    return false;
  }

  Stepper& own_;
  const Evaluate& evaluate_;
  const Options& options_;
  Index used_ = 0;
  double value_ = kNaN, gradient_size_ = kNaN;  // Of the latest evaluation.
};

Stepper::Stepper(VectorSpace space, int history)
    : space_(space),
      previous_{space.zeros(), space.zeros()},
      current_{space.zeros(), space.zeros()},
      trial_{space.zeros(), space.zeros()},
      direction_(space.zeros()),
      step_(space.dtype, 1),
      figure_(space.dtype, 1),
      slope_(compile_slope(space, direction_.tensor)),
      move_(compile_move(space, direction_.tensor, step_.tensor)),
      largest_(compile_largest(space)),
      rule_(space, history, nullptr, false) {}

void Stepper::run(const Evaluate& evaluate, const Options& options) {
  const DefaultFloatMode mode;
  Call(*this, evaluate, options).run();
}

double Stepper::largest_of(Region vector) {
  largest_({vector, figure_});
  return figure_.read()[0];
}

void Stepper::move(double step, Region to) {
  step_.write(step);
  move_({previous_.x, to});
}

// Learns from the last step, and returns the new direction's slope, times the unit.
double Stepper::aim(double gradient_size) {
  if (unit_ != 0) rule_.advance(previous_.memory(), current_.memory(), current_.gradient, false);
  copy_bytes(current_.x, previous_.x);
  copy_bytes(current_.gradient, previous_.gradient);
  // Until the curvature is known the direction is the gradient's negative, the first time with an
  // L1 norm of 1 at most.
  const Tensor gradient = space_.unpadded(current_.gradient.tensor);
  const double shrink = iterations_++ > 0 ? 1 : std::max(1.0, values_of(sum(abs(gradient)))[0]);
  const auto propose = [&] {
    const FirstStep first{.length = std::sqrt(rule_.gradient_norm()) / unit_ / shrink};
    return rule_.propose(first, current_.x, direction_, trial_.x).slope;
  };
  if (unit_ != 0 && suits_unit(rule_.gradient_norm() / norm_at_unit_, space_.dtype)) {
    if (const double slope = propose(); slope < 0 && std::isfinite(slope)) return slope;
  }
  unit_ = unit_for(gradient_size, space_.dtype);
  rule_.restart(current_.gradient, unit_);
  norm_at_unit_ = rule_.gradient_norm();
  return propose();
}

void Stepper::transfer(Snapshot& snapshot) {
  snapshot.fields("steps", iterations_, evaluations_, unit_, norm_at_unit_, unchecked_step_,
                  share_);
  snapshot.tensor("point", previous_.x.tensor);
  snapshot.tensor("gradient", previous_.gradient.tensor);
  snapshot.tensor("direction", direction_.tensor);
  rule_.transfer(snapshot);
}

}  // namespace samebits::detail

#include "optim/line_search.h"

#include <algorithm>
#include <cmath>

#include "core/dtype.h"

namespace samebits::detail {
namespace {

// Enough to cross the whole exponent range, since the factors below grow with each trial.
constexpr int kMostTrials = 50;

// When the values say nothing, slopes that stay inconsistent this long are rounding too.
constexpr int kMostTrialsInNoise = 5;

// A bracket that two trials did not shrink to this is halved (Moré and Thuente, section 4).
constexpr double kShrink = 0.66;

bool is_finite(const Sample& sample) {
  return std::isfinite(sample.value) && std::isfinite(sample.slope);
}

}  // namespace

WolfeSearch::WolfeSearch(double value, double slope, double first_step, double noise)
    : start_{0, value, slope},
      low_(start_),
      step_(first_step),
      noise_(noise),
      width_(kInfinity),
      width_before_(kInfinity) {}

WolfeSearch::Verdict WolfeSearch::tell(double value, double slope) {
  const Sample trial{step_, value, slope};
  if (settling_) return is_finite(trial) ? Verdict::accept : Verdict::fail;
  ++trials_;
  const bool decreased = value <= start_.value + (kDecrease * step_ * start_.slope);
  const bool level = std::abs(value - start_.value) <= noise_;
  const bool low_enough = is_finite(trial) && (decreased || level);
  if (low_enough && std::abs(slope) <= -kCurvature * start_.slope) return Verdict::accept;

  const Sample previous = low_;
  if (!low_enough || value > low_.value + noise_) {
    high_ = trial;
  } else {
    if (slope * (high_ ? high_->step - low_.step : 1) >= 0) high_ = low_;
    low_ = trial;
  }
  step_ = high_ ? interpolate(*high_) : extrapolate(previous);

  const bool exhausted = trials_ >= (level && high_ ? kMostTrialsInNoise : kMostTrials);
  const bool collapsed =
      !std::isfinite(step_) || step_ == low_.step || (high_ && step_ == high_->step);
  if (!exhausted && !collapsed) return Verdict::go_on;
  // Without a bracket, the function may be unbounded.
  if (!high_ || low_.value >= start_.value - noise_) return Verdict::fail;
  if (low_.step == trial.step) return Verdict::accept;
  settling_ = true;
  step_ = low_.step;
  return Verdict::go_on;
}

// Where a model through two samples has its minimum, as a fraction of the way from a to b. NaN if
// it has none.
double WolfeSearch::estimate(const Sample& a, const Sample& b) const {
  const double length = b.step - a.step;
  const double rise = b.value - a.value;
  // Scaled, so that the squares below cannot overflow.
  const double scale = std::max({std::abs(a.slope), std::abs(b.slope), std::abs(rise / length)});
  const double p = std::copysign(1.0, length) * a.slope / scale;
  const double q = std::copysign(1.0, length) * b.slope / scale;
  if (std::abs(rise) <= noise_) return q > p ? p / (p - q) : kNaN;  // The secant of the slopes.
  const double bend = p + q - (3 * (rise / std::abs(length) / scale));
  const double root = std::sqrt((bend * bend) - (p * q));
  return 1 - ((q + root - bend) / (q - p + (2 * root)));
}

double WolfeSearch::extrapolate(const Sample& previous) const {
  const double most = std::ldexp(4.0, trials_);
  const double fraction = estimate(previous, low_);
  const double factor = fraction > 1 ? std::clamp(fraction, 2.0, most) : most;
  return previous.step + (factor * (low_.step - previous.step));
}

double WolfeSearch::interpolate(const Sample& high) {
  const double length = high.step - low_.step;
  // With nothing better than the start in hand, the step may be too long by any factor.
  const double least = low_.step == 0 ? std::ldexp(0.25, -trials_) : 0.1;
  double fraction = is_finite(high) ? estimate(low_, high) : least;
  // A cubic cannot follow a wall: it would creep back from one by a third at a time.
  const bool wall = high.value - low_.value > -100 * low_.slope * length;
  if (wall) fraction = least;
  if (std::isnan(fraction) || std::abs(length) > kShrink * width_before_) fraction = 0.5;
  width_before_ = width_;
  width_ = std::abs(length);
  return low_.step + (std::clamp(fraction, least, 0.9) * length);
}

}  // namespace samebits::detail

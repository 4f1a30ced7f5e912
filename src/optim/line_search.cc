#include "optim/line_search.h"

#include <algorithm>
#include <cmath>

#include "math/scalar.h"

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

WolfeSearch::WolfeSearch(const Line& line, double first_step)
    : line_(line), low_{0, line.value, line.slope}, step_(first_step) {}

// A rise far beyond what the slopes at both ends allow is rounding: in a sum of small residuals,
// that is much more than a few ulps of the value. A hump between the ends would look the same, so
// the rise must be slight, or the slope nearly unchanged.
bool WolfeSearch::is_noise(const Sample& trial) const {
  const double rise = trial.value - line_.value;
  const double allowed = trial.step * std::max(-line_.slope, std::abs(trial.slope));
  if (!is_finite(trial) || rise <= std::max(line_.noise, 16 * allowed)) return false;
  const bool same_slope = std::abs(trial.slope - line_.slope) <= -line_.slope / 2;
  return rise <= line_.most_noise && (same_slope || rise <= 1e-8 * std::abs(line_.value));
}

// Of a trial that is low enough. At a corner no slope need be small.
bool WolfeSearch::is_acceptable(const Sample& trial) const {
  if (trial.step >= line_.first_bend && (bracketed_ || trial.slope > 0)) return true;
  return std::abs(trial.slope) <= -kCurvature * line_.slope;
}

WolfeSearch::Verdict WolfeSearch::tell(double value, double slope, double promised) {
  const Sample trial{step_, value, slope};
  if (settling_) return is_finite(trial) ? Verdict::accept : Verdict::fail;
  ++trials_;
  const double rise = value - line_.value;
  const bool level = std::abs(rise) <= line_.noise;
  const bool decreased = promised < 0 && value <= line_.value + (kDecrease * promised);
  const bool low_enough = is_finite(trial) && (decreased || level);
  if (low_enough && is_acceptable(trial)) return Verdict::accept;
  if (is_noise(trial)) {
    line_.noise = 4 * rise;
    return Verdict::noisy;
  }
  if (is_finite(trial) && slope > kCurvature * line_.slope) {
    reach_ = std::max(reach_, step_ * (line_.slope / (line_.slope - slope)));
  }
  if (rise > line_.noise && slope <= line_.slope / 2) ++uphill_trials_;

  const Sample previous = low_;
  if (!low_enough || value > low_.value + line_.noise) {
    high_ = trial;
    bracketed_ = true;
  } else {
    if (slope * (bracketed_ ? high_.step - low_.step : 1) >= 0) {
      high_ = low_;
      bracketed_ = true;
    }
    low_ = trial;
  }
  step_ = bracketed_ ? interpolate() : extrapolate(previous);
  // The first corner is the one step that is sure to bring a variable to its wall.
  if (low_.step < line_.first_bend && step_ < line_.first_bend && line_.first_bend < trial.step) {
    step_ = line_.first_bend;
  }

  if (level && bracketed_) ++level_trials_;
  const bool exhausted = trials_ >= kMostTrials || level_trials_ >= kMostTrialsInNoise;
  const bool collapsed =
      !std::isfinite(step_) || step_ == low_.step || (bracketed_ && step_ == high_.step);
  return exhausted || collapsed ? give_up(trial) : Verdict::go_on;
}

WolfeSearch::Verdict WolfeSearch::give_up(const Sample& trial) {
  const bool gained = low_.value < line_.value - line_.noise;
  if (gained && (!bracketed_ || high_.value == -kInfinity)) return Verdict::unbounded;
  if (!gained) return uphill_trials_ >= 3 ? Verdict::uphill : Verdict::fail;
  settling_ = true;
  if (low_.step == trial.step) return Verdict::accept;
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
  if (std::abs(rise) <= line_.noise)
    return q > p ? p / (p - q) : kNaN;  // The secant of the slopes.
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

// A cubic cannot follow a wall: it would creep back from one by a third at a time. A power of the
// step can. This is the fraction at which the one that fits has its minimum, or NaN if the wall is
// too straight or too steep for that.
double WolfeSearch::foot_of_wall() const {
  const double bend = (high_.slope - low_.slope) * high_.step;
  const double power = bend / (high_.value - low_.value - (low_.slope * high_.step));
  if (low_.step != 0 || high_.slope <= 0 || power < 1.5 || power > 8) return kNaN;
  const double secant = low_.slope / (low_.slope - high_.slope);
  return scalar::exp(scalar::log(secant) / (std::max(power, 2.0) - 1));
}

double WolfeSearch::interpolate() {
  const double length = high_.step - low_.step;
  // With nothing better than the start in hand, the step may be too long by any factor.
  double least = low_.step == 0 ? std::ldexp(0.25, -trials_) : 0.1;
  double fraction = is_finite(high_) ? estimate(low_, high_) : least;
  const double foot = foot_of_wall();
  if (foot > 0) least = std::min(least, foot);
  const bool wall = high_.value - low_.value > -100 * low_.slope * length;
  if (wall) fraction = foot > 0 ? foot : least;
  if (std::isnan(fraction) || std::abs(length) > kShrink * width_before_) fraction = 0.5;
  width_before_ = width_;
  width_ = std::abs(length);
  return low_.step + (std::clamp(fraction, std::min(least, 0.9), 0.9) * length);
}

void WolfeSearch::transfer(Snapshot& snapshot) {
  snapshot.fields("search.line", line_.value, line_.slope, line_.noise, line_.most_noise,
                  line_.first_bend);
  snapshot.fields("search.bracket", low_.step, low_.value, low_.slope, high_.step, high_.value,
                  high_.slope, bracketed_, width_, width_before_);
  snapshot.fields("search.trials", step_, reach_, trials_, level_trials_, uphill_trials_,
                  settling_);
}

}  // namespace samebits::detail

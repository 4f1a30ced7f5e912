#pragma once

#include <limits>

#include "optim/direction.h"
#include "optim/line_search.h"
#include "optim/stopping.h"

namespace samebits::detail {

struct LbfgsOptions {
  int history = 10;
  double tolerance = 1e-9;  ///< On the step, relative to the point.
  Index max_iterations = std::numeric_limits<Index>::max();
  Index max_evaluations = std::numeric_limits<Index>::max();
  Tensor scale{};  ///< What a unit of each variable counts for in that test. By default, 1.
  Preconditioner* preconditioner = nullptr;
};

/// Minimises by ask and tell. Until `done()`, evaluate the function at `ask().x`, write its
/// gradient to `ask().gradient`, and `tell` its value. Vectors stay in the memory of the scope's
/// back end.
class Lbfgs {
 public:
  Lbfgs(const Tensor& start, const LbfgsOptions& options);

  [[nodiscard]] Iterate ask() const { return trial_.memory(); }
  void tell(double value);

  [[nodiscard]] bool done() const { return status_.has_value(); }
  [[nodiscard]] Status status() const { return status_.value_or(Status::stopped); }
  [[nodiscard]] Index iterations() const { return iterations_; }
  [[nodiscard]] Index evaluations() const { return evaluations_; }

  /// The best point seen, and its own value. Among values that differ only by rounding, the later
  /// accepted point wins.
  [[nodiscard]] const Tensor& best_point() const { return stray_is_best_ ? stray_ : current_.x; }
  [[nodiscard]] double best_value() const { return stray_is_best_ ? stray_value_ : value_; }

 private:
  struct Point {
    Tensor x, gradient;
    [[nodiscard]] Iterate memory() const;
  };

  void accept(double value, double largest_gradient);
  void choose_direction(bool new_point);
  void recover();
  void propose_step();

  LbfgsOptions options_;
  DType dtype_;
  Point current_, trial_;
  Tensor direction_;
  Tensor stray_;  // A rejected point that was lower than any accepted one.
  Tensor unit_tensor_, step_, figures_;
  Function move_, measure_;
  CompactDirection rule_;
  WolfeSearch search_;
  StoppingRule stopping_;
  Outlook outlook_{};

  double value_ = kNaN, stray_value_ = kNaN;
  double unit_ = 1;  // The function is multiplied by this power of two, so that nothing overflows.
  bool stray_is_best_ = false;
  Index iterations_ = 0, evaluations_ = 0;
  std::optional<Status> status_;
};

}  // namespace samebits::detail

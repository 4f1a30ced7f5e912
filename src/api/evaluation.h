// A compiled function with its gradient, as the optimiser calls it.
#pragma once

#include "runtime/function.h"
#include "samebits/minimize.h"

namespace samebits::detail {

class Evaluation {
 public:
  /// The first of `parameters` is the point. Throws unless `outputs` are one number of its dtype.
  Evaluation(const Tensors& parameters, const Tensors& outputs, Rewrites rewrites);

  /// Takes the further arguments, in memory, and computes what depends on them alone.
  void begin(Tensors arguments);
  void operator()(Region point, Region value, Region gradient);
  /// Lets go of all that.
  void end() { held_.clear(); }

 private:
  Tensors invariants_, held_;
  Function prelude_, step_;
  std::vector<Region> memory_;
};

/// `Lbfgs::run`, for a function of the point and then of `arguments`.
struct WithArguments {
  template <class T>
  static MinimizeResult<T> run(Lbfgs<T>& lbfgs, const Compiled& function,
                               const Tensors& arguments) {
    return lbfgs.run(function, arguments);
  }
};

}  // namespace samebits::detail

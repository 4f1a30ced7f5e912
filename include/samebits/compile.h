#pragma once

#include <functional>
#include <memory>

#include "samebits/tensor.h"

namespace samebits {

/// A function of a tensor, traced and compiled once for each shape and dtype that it meets. It is
/// cheap to copy, and safe to share between threads.
class Compiled {
 public:
  /// Runs it. Given a tensor that is itself being traced, it becomes part of that graph.
  Tensor operator()(const Tensor& x) const;

 private:
  friend Compiled compile(std::function<Tensor(const Tensor&)> function);
  struct State;
  explicit Compiled(std::shared_ptr<State> state);
  std::shared_ptr<State> state_;
};

/// Whatever `function` captures by reference must outlive the result.
Compiled compile(std::function<Tensor(const Tensor&)> function);

}  // namespace samebits

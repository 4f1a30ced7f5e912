// Derivatives and batches of functions of tensors. The results are graphs, so transforms nest to
// any order, and can be compiled.
#pragma once

#include <optional>

#include "samebits/function.h"

namespace samebits {

/// The arguments to differentiate by: one position, a list of them, or `Argnums::all()`.
class Argnums {
 public:
  Argnums(int position) : positions_{position} {}
  Argnums(std::initializer_list<int> positions) : positions_(positions) {}
  Argnums(std::vector<int> positions) : positions_(std::move(positions)) {}
  static Argnums all() { return {}; }

  /// For the library itself: each of them, among `count` arguments.
  [[nodiscard]] auto among(int count) const;

 private:
  Argnums() : all_(true) {}

  std::vector<int> positions_;
  bool all_ = false;
};

/// For a function that gives one number: the function that gives its gradient by each of `argnums`.
TensorFunction grad(TensorFunction function, Argnums argnums = 0);

namespace detail {

/// A function that, called with tensors, returns a value and a gradient.
template <class Function>
class GivingPair : public Function {
 public:
  explicit GivingPair(Function function) : Function(std::move(function)) {}

  /// Called with a list, it returns the value and then each gradient.
  Tensors operator()(const Tensors& arguments) const { return Function::operator()(arguments); }

  template <std::same_as<Tensor>... Each>
  std::pair<Tensor, Tensor> operator()(const Each&... each) const {
    const Tensors both = detail::expect_results((*this)(Tensors{each...}), 2);
    return {both[0], both[1]};
  }
};

}  // namespace detail

using ValueAndGrad = detail::GivingPair<TensorFunction>;

ValueAndGrad value_and_grad(TensorFunction function, Argnums argnums = 0);

/// Forward mode: the function's results, and their derivatives along `tangents`. An empty handle
/// is a tangent of zeros that costs nothing.
std::pair<Tensors, Tensors> jvp(const TensorFunction& function, const Tensors& primals,
                                const Tensors& tangents);

template <std::same_as<Tensor> T>
std::pair<Tensor, Tensor> jvp(const TensorFunction& function, const T& primal, const T& tangent) {
  const auto [values, slopes] = jvp(function, Tensors{primal}, Tensors{tangent});
  return {detail::expect_results(values, 1)[0], slopes[0]};
}

/// Reverse mode: the function's results, and the function that takes a cotangent for each of them
/// to one for each of `primals`.
std::pair<Tensors, TensorFunction> vjp(const TensorFunction& function, const Tensors& primals);

template <std::same_as<Tensor> T>
std::pair<Tensor, TensorFunction> vjp(const TensorFunction& function, const T& primal) {
  const auto [values, pull_back] = vjp(function, Tensors{primal});
  return {detail::expect_results(values, 1)[0], pull_back};
}

/// The function that gives, for each result and then each of `argnums`, the derivatives of its
/// elements. They have the result's axes and then the argument's.
TensorFunction jacobian(TensorFunction function, Argnums argnums = 0);
/// The `jacobian` of the `jacobian`.
TensorFunction hessian(TensorFunction function, const Argnums& argnums = 0);

/// `function`, with derivatives by a rule of your own. `forward` takes the arguments, and gives the
/// results and then whatever `backward` needs. `backward` takes that and then a cotangent for each
/// result, and gives one for each argument.
TensorFunction custom_vjp(TensorFunction function, TensorFunction forward, TensorFunction backward);

/// Each list has one axis for all the tensors, or one for each. A tensor without an axis is the
/// same for all rows.
struct VmapOptions {
  std::vector<std::optional<int>> in_axes{0};
  std::vector<std::optional<int>> out_axes{0};
};

/// The function that applies `function` to all the rows of its arguments together, and stacks the
/// results. Each row has the bits that it would have alone.
TensorFunction vmap(TensorFunction function, VmapOptions options = {});

/// `function` of the first tensor of each list, then of the second, and so on.
Tensors tree_map(const TensorFunction& function, const std::vector<Tensors>& lists);

template <std::same_as<Tensors>... Each>
Tensors tree_map(const TensorFunction& function, const Each&... lists) {
  return tree_map(function, std::vector<Tensors>{lists...});
}

}  // namespace samebits

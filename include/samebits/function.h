#pragma once

#include <concepts>
#include <functional>
#include <utility>

#include "samebits/tensor.h"

namespace samebits {

namespace detail {

template <std::size_t>
using TensorArgument = const Tensor&;

inline constexpr std::size_t kMostArguments = 8;

template <class F, std::size_t... kEach>
constexpr bool takes(std::index_sequence<kEach...> /*each*/) {
  return std::is_invocable_v<F&, TensorArgument<kEach>...>;
}

/// The fewest tensors with which `F` can be called, or 0 if it takes no such arguments.
template <class F, std::size_t kCount = 1>
constexpr std::size_t arity() {
  if constexpr (kCount > kMostArguments) {
    return 0;
  } else if constexpr (takes<F>(std::make_index_sequence<kCount>())) {
    return kCount;
  } else {
    return arity<F, kCount + 1>();
  }
}

inline Tensors as_list(const Tensor& tensor) { return {tensor}; }
inline Tensors as_list(const std::pair<Tensor, Tensor>& two) { return {two.first, two.second}; }
inline Tensors as_list(Tensors tensors) { return tensors; }

/// Each throws unless the list has that many.
void expect_arguments(const Tensors& arguments, std::size_t count);
Tensors expect_results(Tensors results, std::size_t count);

}  // namespace detail

/// Holds any function that takes one to eight tensors or a list of them, and returns a tensor, a
/// pair or a list.
class TensorFunction {
 public:
  template <class F>
    requires(!std::derived_from<F, TensorFunction> &&
             (detail::arity<F>() > 0 || std::is_invocable_v<F&, const Tensors&>))
  TensorFunction(F function) : function_(over_lists(std::move(function))) {}

  /// Called with a list, as `f({x, y})`, it returns all its results.
  Tensors operator()(const Tensors& arguments) const;

  /// Called with tensors, as `f(x, y)`, it returns its only result.
  template <std::same_as<Tensor>... Each>
  Tensor operator()(const Each&... each) const {
    return detail::expect_results((*this)(Tensors{each...}), 1)[0];
  }

 private:
  template <class F>
  static auto over_lists(F function) {
    return [function = std::move(function)](const Tensors& list) mutable {
      if constexpr (constexpr std::size_t kCount = detail::arity<F>(); kCount == 0) {
        return detail::as_list(function(list));
      } else {
        detail::expect_arguments(list, kCount);
        return [&]<std::size_t... kEach>(std::index_sequence<kEach...>) {
          return detail::as_list(function(list[kEach]...));
        }(std::make_index_sequence<kCount>());
      }
    };
  }

  std::function<Tensors(const Tensors&)> function_;
};

}  // namespace samebits

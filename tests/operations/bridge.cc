// Lets the Python tests run the cases and their derivatives, through ctypes.
#include <cstring>
#include <iostream>

#include "tests/operations/cases.h"

namespace {

using namespace samebits;

struct Array {
  int rank;
  const std::int64_t* shape;
  const double* values;
};

// Takes the case's arguments, a direction for each, and weights for its result. Gives the result;
// its first and second derivatives along the directions; the gradients of its weighted sum; and
// their derivatives along the directions, in three ways.
Tensors with_derivatives(const TensorFunction& f, const Tensors& given) {
  const auto count = std::ssize(given) / 2;
  const Tensors x(given.begin(), given.begin() + count);
  const Tensors v(given.begin() + count, given.end() - 1);
  const auto slope = [&](const Tensors& at) { return jvp(f, at, v).second[0]; };
  const auto gradients = [&](const Tensors& at) { return vjp(f, at).second({given.back()}); };
  Tensors all = {f(x)[0], slope(x), jvp(slope, x, v).second[0]};
  const auto weighted_slope = [&](const Tensors& at) { return sum(slope(at) * given.back()); };
  for (const Tensors& more :
       {gradients(x), jvp(gradients, x, v).second, vjp(gradients, x).second(v),
        grad(weighted_slope, Argnums::all())(x)}) {
    all.insert(all.end(), more.begin(), more.end());
  }
  return all;
}

std::vector<std::vector<double>> values_with(const TensorFunction& function,
                                             const Tensors& arguments, Rewrites rewrites,
                                             const char* device) {
  const Scope scope({.device = device});
  std::vector<std::vector<double>> all;
  for (const Tensor& result : compile(function, {rewrites})(arguments))
    all.push_back(result.values());
  return all;
}

}  // namespace

/// Passes each result to `receive`. Returns false after an error, or unless the optimised graph has
/// the bits of the graph as written on the reference back end.
extern "C" bool run_case(const char* name, bool single, int count, const Array* arrays,
                         void (*receive)(const Array*)) {
  try {
    Tensors arguments;
    for (const Array& array : std::span(arrays, count)) {
      const Shape shape(array.shape, array.shape + array.rank);
      arguments.push_back(constant({array.values, array.values + zeros(shape).size()}, shape,
                                   single ? DType::f32 : DType::f64));
    }
    const auto function = [&](const Tensors& given) {
      return with_derivatives(cases().at(name), given);
    };
    const auto plain = values_with(function, arguments, Rewrites::none, "reference");
    const auto optimised = values_with(function, arguments, Rewrites::exact, "cpu");
    for (std::size_t i = 0; const Tensor& result : function(arguments)) {
      const std::vector<double>& values = optimised[i];
      if (!values.empty() &&
          std::memcmp(values.data(), plain[i].data(), values.size() * sizeof(double)) != 0)
        return false;
      const Array array{result.rank(), result.shape().data(), values.data()};
      receive(&array);
      ++i;
    }
    return true;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return false;
  }
}

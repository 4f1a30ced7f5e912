// The operations that call the host while a graph runs.
#include <fmt/format.h>

#include <iostream>

#include "core/error.h"
#include "core/text.h"
#include "graph/primitives.h"
#include "ops/ops.h"
#include "runtime/context.h"
#include "runtime/values.h"

namespace samebits {

using namespace detail;

namespace {

// Each number in its shortest exact form. Of many, only the first and the last few.
std::string elements_text(const Tensor& x) {
  constexpr Index kShown = 10;
  return with_real_type(x.dtype(), [&]<class T>(T) {
    const Buffer host = moved_to(nullptr, x->attributes.buffer);
    const std::span<const T> all(host.as<T>(), x.size());
    if (x.size() <= 2 * kShown) return fmt::format("[{}]", fmt::join(all, ", "));
    return fmt::format("[{}, ..., {}]", fmt::join(all.first(kShown), ", "),
                       fmt::join(all.last(kShown), ", "));
  });
}

}  // namespace

Tensor pure_callback(TensorFunction function, const Tensors& arguments, const Shape& shape,
                     DType dtype) {
  const auto checked = [=, function = std::move(function)](const Tensors& given) {
    const Tensor result = expect_results(function(given), 1)[0];
    if (result.shape() != shape || result.dtype() != dtype) {
      fail("pure_callback: the function gives {}, but {} {} was declared", type_text(result),
           to_string(dtype), shape_text(shape));
    }
    return in_memory({result})[0];
  };
  return operation("pure_callback", arguments, [&] {
    demand(!arguments.empty(), "it needs an argument");
    demand(!is_complex(dtype), kNotComplex);
    // The host gets dense copies, with the one NaN that every machine gives.
    Tensors copies = arguments;
    for (Tensor& each : copies) each = {Op::canonical, {each}};
    return Tensor(
        Op::host, copies,
        {.dtype = dtype, .shape = shape, .host = std::make_shared<HostFunction>(checked)});
  });
}

Tensor print(const Tensor& x, const std::string& label) {
  const auto show = [name = label.empty() ? label : printable(label) + ": "](const Tensor& given) {
    const std::string line = fmt::format("{}{} {}", name, type_text(given), elements_text(given));
    if (context().log) {
      context().log(line);
    } else {
      std::cerr << line + '\n';
    }
    return given;
  };
  return operation("print", {x},
                   [&] { return varying_as(pure_callback(show, {x}, x.shape(), x.dtype()), x); });
}

}  // namespace samebits

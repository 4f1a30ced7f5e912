// The operations of samebits/ops.h, with their own arguments. They only build graphs.
#include "bindings.h"
#include "casters.h"

namespace samebits::python {
namespace {

// Functions of one signature share their conversions, and the signature picks among overloads.
template <class... Arguments>
void define(nb::module_& module,
            std::initializer_list<std::pair<const char*, Tensor (*)(Arguments...)>> functions) {
  for (const auto& [name, function] : functions) module.def(name, function);
}

#define NAMED(function) {#function, samebits::function}

void bind_sources(nb::module_& module) {
  using Key = const RandomKey&;
  define<const Shape&, DType>(module, {NAMED(variable)});
  define<Key, const Shape&, DType>(module, {NAMED(uniform), NAMED(normal)});
  define<double, double, double, DType>(module, {NAMED(arange)});
  module.def("full", full).def("eye", eye).def("bernoulli", bernoulli).def("choice", choice);
}

void bind_shapes(nb::module_& module) {
  using Limit = std::optional<std::int64_t>;
  nb::class_<Slice>(module, "Slice")
      .def(nb::init<Limit, Limit, std::int64_t>(), nb::arg().none(), nb::arg().none(), nb::arg());
  define<const Tensor&, const Tensor&, int>(module, {NAMED(take)});
  define<const Tensor&, const Axes&>(module, {NAMED(transpose), NAMED(flip)});
  define<const Tensor&, const Shape&>(module, {NAMED(broadcast_to), NAMED(tile), NAMED(upsample)});
  define<const Tensor&, int>(module, {NAMED(expand_dims), NAMED(softmax)});
  define<const Tensors&, int>(module, {NAMED(stack), NAMED(concatenate)});
  module.def("get", samebits::get).def("set", samebits::set).def("unstack", unstack);
  module.def("one_hot", one_hot).def("astype", astype).def("reshape", reshape);
  module.def("repeat", repeat).def("pad", pad).def("split", split).def("split_at", split_at);
}

void bind_arithmetic(nb::module_& module) {
  define<const Tensor&>(
      module, {{"negative", operator-}, NAMED(abs), NAMED(sign), NAMED(floor), NAMED(ceil), NAMED(round),
               NAMED(square), NAMED(sqrt), NAMED(exp), NAMED(expm1), NAMED(log), NAMED(log1p),
               NAMED(log2), NAMED(log10), NAMED(sigmoid), NAMED(softplus), NAMED(relu), NAMED(sin),
               NAMED(cos), NAMED(tan), NAMED(asin), NAMED(acos), NAMED(atan), NAMED(sinh),
               NAMED(cosh), NAMED(tanh), NAMED(asinh), NAMED(acosh), NAMED(atanh),
               NAMED(stop_gradient), NAMED(trace), NAMED(cholesky), NAMED(inv)});
  define<const Tensor&>(module, {NAMED(rsqrt), NAMED(cbrt), NAMED(erf), NAMED(erfc), NAMED(erfinv),
                                 NAMED(lgamma), NAMED(digamma)});
  module.def("polygamma", polygamma);
  define<const Term&, const Term&>(
      module, {{"add", operator+}, {"subtract", operator-}, {"multiply", operator*}, {"divide", operator/},
               NAMED(pow), NAMED(atan2), NAMED(hypot), NAMED(maximum), NAMED(minimum), NAMED(less),
               NAMED(less_equal), NAMED(greater), NAMED(greater_equal), NAMED(equal), NAMED(not_equal)});
  define<const Term&, const Term&, const Term&>(module, {NAMED(fma), NAMED(where)});
  define<const Tensor&, const Axes&, bool>(
      module, {NAMED(sum), NAMED(mean), NAMED(max), NAMED(min), NAMED(argmax), NAMED(logsumexp),
               NAMED(squared_norm)});
  define<const Tensor&, const Tensor&>(module, {NAMED(batch_dot), NAMED(dot), NAMED(solve)});
  module.def("vector_norm", vector_norm).def("clip_by_norm", clip_by_norm);
  module.def("matmul", [](const Tensor& a, const Tensor& b) { return matmul(a, b); });
}

void bind_windows(nb::module_& module) {
  nb::class_<WindowOptions>(module, "WindowOptions")
      .def("__init__", [](WindowOptions* self, Shape strides, Shape dilations, bool same) {
        new (self) WindowOptions{std::move(strides), std::move(dilations),
                                 same ? Padding::same : Padding::valid};
      });
  define<const Tensor&, const Tensor&, const WindowOptions&>(module,
                                                             {NAMED(conv), NAMED(conv_transpose)});
  define<const Tensor&, const Shape&, const WindowOptions&>(module,
                                                            {NAMED(max_pool), NAMED(avg_pool)});
}

void bind_callbacks(nb::module_& module) {
  using Function = std::function<Tensor(const Tensors&)>;
  module.def("map", [](const Function& function, const Tensor& rows) {
    return map([&](const Tensor& row) { return function({row}); }, rows);
  });
  module.def("pure_callback",
             [](const Function& function, const Tensors& arguments, const Shape& shape,
                DType dtype) { return pure_callback(function, arguments, shape, dtype); });
  module.def("print", samebits::print);
}

}  // namespace

void bind_operations(nb::module_ module) {
  bind_sources(module);
  bind_shapes(module);
  bind_arithmetic(module);
  bind_windows(module);
  bind_callbacks(module);
}

}  // namespace samebits::python

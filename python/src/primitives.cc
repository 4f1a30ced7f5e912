// The primitives by name, for front ends that bring their own rules of promotion and derivatives.
#include "graph/primitives.h"

#include <algorithm>

#include "bindings.h"
#include "casters.h"
#include "core/error.h"
#include "ops/integers.h"
#include "ops/ops.h"

namespace samebits::python {
namespace {

using namespace detail;

Op primitive_named(std::string_view name, Kind kind) {
  const auto* const row = std::ranges::find(kPrimitives, name, &Primitive::name);
  if (row == kPrimitives.end() || row->kind != kind) fail("there is no primitive {}", name);
  return row->op;
}

}  // namespace

void bind_primitives(nb::module_& module) {
  module.def("elementwise", [](std::string_view name, const std::vector<Term>& terms) {
    return broadcast_apply(primitive_named(name, Kind::map), terms);
  });
  module.def("convert", converted);
  module.def("gather", gather).def("dot_along", dot_along).def("strided", strided);
  module.def("product_in_one_leaf", [](const Tensor& a, const Tensor& b) {
    return matrix_product(a, b, leaf_of_at_least(a.shape().back()));
  });
  module.def("scatter_into", [](std::string_view name, const Tensor& x, const Tensor& indices,
                                const Tensor& terms, int axis) {
    return Tensor(primitive_named(name, Kind::scatter),
                  {x, broadcast_to(indices, terms.shape()), terms}, {.axis = axis});
  });
  module.def("is_traced", [](const Tensor& x) { return x->traced; });
  module.def("uniform_value", uniform_value);
}

}  // namespace samebits::python

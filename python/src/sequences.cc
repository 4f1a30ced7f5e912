// The operations of samebits/ops.h on integers, along one axis, and at indices.
#include "bindings.h"
#include "casters.h"
#include "core/error.h"

namespace samebits::python {
namespace {

Tensor at_update(std::string_view name, const Tensor& x, const Tensor& indices, const Term& values,
                 int axis) {
  const At rows = at(x, indices, axis);
  if (name == "set") return rows.set(values);
  if (name == "add") return rows.add(values);
  if (name == "multiply") return rows.multiply(values);
  if (name == "min") return rows.min(values);
  if (name == "max") return rows.max(values);
  detail::fail("there is no update {}", name);
}

}  // namespace

void bind_sequences(nb::module_& module) {
  module.def("floor_divide", floor_divide).def("remainder", samebits::remainder);
  module.def("bitwise_and", bitwise_and).def("bitwise_or", bitwise_or);
  module.def("bitwise_xor", bitwise_xor).def("invert", invert).def("bitcast", bitcast);
  module.def("left_shift", left_shift).def("right_shift", right_shift);
  module.def("cumsum", cumsum).def("cumprod", cumprod).def("cummax", cummax).def("cummin", cummin);
  module.def("sort", samebits::sort).def("argsort", argsort).def("top_k", top_k);
  module.def("at_update", at_update).def("dynamic_slice", dynamic_slice);
  module.def("dynamic_update_slice", dynamic_update_slice).def("einsum", einsum);
}

}  // namespace samebits::python

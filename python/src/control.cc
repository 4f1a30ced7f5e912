// Loops and branches. Each traces its functions once, and converts no dtype.
#include "ops/control.h"

#include "bindings.h"
#include "graph/same_bodies.h"

namespace samebits::python {

void bind_control(nb::module_& module) {
  module.def("scan", detail::make_scan).def("while_loop", detail::make_while);
  module.def("switch", [](const Tensor& index, const std::vector<detail::ListFunction>& branches,
                          const Tensors& operands) {
    return detail::make_switch(index, branches, operands);
  });
  module.def("replace_nodes", detail::replace_nodes);
  module.def("same_bodies",
             [](const std::pair<Tensors, Tensors>& a, const std::pair<Tensors, Tensors>& b) {
               return detail::same_bodies({a.first, a.second}, {b.first, b.second});
             });
}

}  // namespace samebits::python

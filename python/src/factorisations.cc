#include "bindings.h"

namespace samebits::python {

void bind_factorisations(nb::module_& /*module*/) {}

}  // namespace samebits::python

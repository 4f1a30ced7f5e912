#include "bindings.h"

namespace samebits::python {

void bind_control(nb::module_& /*module*/) {}

}  // namespace samebits::python

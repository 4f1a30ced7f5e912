#include "bindings.h"

namespace samebits::python {

void bind_sequences(nb::module_& /*module*/) {}

}  // namespace samebits::python

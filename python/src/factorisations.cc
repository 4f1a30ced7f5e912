#include "ops/factorisations.h"

#include "bindings.h"

namespace samebits::python {

void bind_factorisations(nb::module_& module) {
  using namespace detail;
  module.def("solve_triangular",
             [](const Tensor& a, const Tensor& b, bool lower, bool transpose, bool unit_diagonal) {
               return solve_triangular(a, b, {lower, transpose, unit_diagonal});
             });
  module.def("lu", [](const Tensor& a) {
    const Lu factors = lu(a);
    return std::tuple(factors.rows, factors.l, factors.u);
  });
  module.def("svd", [](const Tensor& a, bool full_matrices) {
    const Svd factors = svd(a, full_matrices);
    return std::tuple(factors.u, factors.s, factors.vh);
  });
  module.def("slogdet", slogdet).def("qr", qr).def("eigh", eigh);
  module.def("qr_triangle", qr_triangle).def("eigenvalues", eigenvalues);
  module.def("singular_values", singular_values);
  // For front ends whose results are LAPACK's arrays.
  module.def("packed_lu", [](const Tensor& a) { return packed_factors(Op::lu, a, 0); });
  module.def("packed_qr", [](const Tensor& a) { return packed_factors(Op::qr, a, 0); });
}

}  // namespace samebits::python

#include "arrays.h"
#include "call.h"

namespace samebits::python {

void bind_objectives(nb::module_& module) {
  using Array = ArrayOf<double>;
  using Parameter = std::optional<double>;
  const auto over_rows = [](auto method) {
    return [method](const Objective& self, const Array& margin, const Array& label,
                    const Array& weight) {
      return released(
          [&] { return (self.*method)(span_of(margin), span_of(label), span_of(weight)); });
    };
  };
  nb::class_<Objective>(module, "Objective")
      .def(
          "__init__",
          [](Objective* self, std::string_view name, double scale_pos_weight, Parameter power,
             Parameter huber_slope) {
            new (self) Objective(name, {scale_pos_weight, power, huber_slope});
          },
          nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none())
      .def("loss", over_rows(&Objective::loss))
      .def("metric", over_rows(&Objective::metric))
      .def(
          "gradient_hessian",
          [compute = over_rows(&Objective::gradient_hessian)](
              const Objective& self, const Array& margin, const Array& label, const Array& weight) {
            auto [gradient, hessian] = compute(self, margin, label, weight);
            return std::pair(to_array(std::move(gradient)), to_array(std::move(hessian)));
          })
      .def("transform",
           [](const Objective& self, const Array& margin, int columns) {
             return to_array(released([&] { return self.transform(span_of(margin), columns); }));
           })
      .def("base_margin", &Objective::base_margin, Computes());
}

}  // namespace samebits::python

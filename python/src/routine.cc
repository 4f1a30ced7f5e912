// A program that runs on memory that another library owns, with as little as can be around the run.
#include <algorithm>

#include "call.h"
#include "core/error.h"
#include "graph/primitives.h"
#include "runtime/function.h"
#include "runtime/values.h"

namespace samebits::python {
namespace {

using namespace detail;

class Routine {
 public:
  // Each of `faults` is one bool.
  Routine(Tensors parameters, Tensors outputs, const Tensors& faults)
      : parameters_(std::move(parameters)),
        outputs_(std::move(outputs)),
        fault_count_(faults.size()),
        options_(user_passes(Rewrites::exact)) {
    for (Tensor& output : outputs_) {  // A reshape would only cost a copy.
      while (output->op == Op::reshape) output = Tensor(output->operands[0]);
    }
    outputs_.insert(outputs_.end(), faults.begin(), faults.end());
    options_.borrows_memory = true;
    options_.tiles_bodies = false;
    for (const Tensor& parameter : parameters_) blank_.push_back({nullptr, parameter.bytes()});
    for (const Tensor& output : outputs_) blank_.push_back({nullptr, output.bytes()});
  }

  // `places` has the address of each parameter and output, or a float for a parameter of one f64.
  // Gives the number of the first fault that holds, or -1.
  int run(const nb::list& places, int threads_by_default) {
    ensure(places.size() + fault_count_ == blank_.size(), "each argument has a place");
    std::vector<Region> memory = blank_;
    std::vector<double> cells(memory.size());
    for (std::size_t i = 0; i < memory.size(); ++i) {
      memory[i].address = reinterpret_cast<std::byte*>(&cells[i]);
      if (i >= places.size()) continue;
      if (const nb::object place = places[i]; nb::isinstance<nb::int_>(place)) {
        memory[i].address = std::bit_cast<std::byte*>(nb::cast<std::uintptr_t>(place));
      } else {
        cells[i] = nb::cast<double>(place);
      }
    }
    Context scope = callers_context(threads_by_default);
    // The GIL guards these. Callers that overlap each get a program of their own.
    std::vector<std::shared_ptr<Function>>& idle = idle_[scope.backend];
    std::shared_ptr<Function> function;
    if (!idle.empty()) {
      function = std::move(idle.back());
      idle.pop_back();
    }
    {
      const Call call(std::move(scope));
      if (!function) function = std::make_shared<Function>(parameters_, outputs_, options_);
      (*function)(memory);
    }
    idle.push_back(std::move(function));
    const auto faults = std::span(cells).last(fault_count_);
    const auto found = std::ranges::find_if(
        faults, [](double cell) { return std::bit_cast<std::uint64_t>(cell) != 0; });
    return found == faults.end() ? -1 : static_cast<int>(found - faults.begin());
  }

 private:
  Tensors parameters_, outputs_;
  std::size_t fault_count_;
  PassOptions options_;
  std::vector<Region> blank_;
  std::map<const Backend*, std::vector<std::shared_ptr<Function>>> idle_;
};

}  // namespace

void bind_routines(nb::module_& module) {
  nb::class_<Routine>(module, "Routine")
      .def(nb::init<Tensors, Tensors, const Tensors&>())
      .def("run", &Routine::run);
}

}  // namespace samebits::python

#include "tests/conformance/conformance.h"

#include "backends/host/host_backend.h"

namespace samebits::detail {

const std::vector<const Backend*>& backends_under_test() {
  static const HostBackend wide("cpu", wide_kernels());
  static const std::vector<const Backend*> all = [] {
    std::vector<const Backend*> backends = available_backends();
    backends.insert(backends.begin(), &wide);
    return backends;
  }();
  return all;
}

void expect_conformance(const Tensors& outputs) {
  const Tensors expected = [&] {
    const UsingContext reference({available_backends().back(), 1});
    return evaluate(outputs, {.rewrites = Rewrites::none, .tile = false, .fuse = false});
  }();
  for (const Backend* backend : backends_under_test()) {
    for (const int threads : {1, 3}) {
      const UsingContext candidate({backend, threads});
      const Tensors actual =
          evaluate(outputs, threads == 1 ? PassOptions() : user_passes(Rewrites::exact));
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        ASSERT_TRUE(same_bits(values_of(actual[i]), values_of(expected[i])))
            << "output " << i << ", " << primitive(outputs[i]->op).name << " "
            << to_string(outputs[i].dtype()) << shape_text(outputs[i].shape()) << ", on "
            << backend->device() << " " << backend->isa() << " with " << threads << " threads";
      }
    }
  }
}

}  // namespace samebits::detail

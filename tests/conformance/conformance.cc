#include "tests/conformance/conformance.h"

#include <algorithm>
#include <cstdlib>

#include "backends/gpu/gpu_backend.h"
#include "backends/host/host_backend.h"
#include "graph/primitives.h"
#include "samebits/scope.h"

namespace samebits::detail {

namespace {

// The others have the longest spans and the largest tiles of a product, and the launches of a large
// GPU over short tiles of rows.
std::vector<const Backend*> in_several_geometries(const Backend* tuned) {
  auto& device = dynamic_cast<gpu::Device&>(*tuned->memory());
  static const gpu::GpuBackend small(device, 1, tuned->tile_policy());
  static const gpu::GpuBackend large(device, 132, {1 << 30, false, 1024});
  return {host_backends().front(), tuned, &small, &large};
}

// Doubles do not tell all 64-bit integers apart, but they make the better message.
testing::AssertionResult same_elements(const Tensor& actual, const Tensor& expected) {
  const Buffer a = moved_to(nullptr, actual->attributes.buffer);
  const Buffer b = moved_to(nullptr, expected->attributes.buffer);
  if (std::ranges::equal(std::span(a.address, actual.bytes()),
                         std::span(b.address, expected.bytes())))
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << same_bits(values_of(actual), values_of(expected)).message();
}

}  // namespace

const Backend* gpu_under_test() {
  const char* const name = std::getenv("SAMEBITS_TEST_DEVICE");
  if (name == nullptr) return nullptr;
  const Scope scope({.device = name});
  return context().backend;
}

const std::vector<const Backend*>& backends_under_test() {
  static const std::vector<const Backend*> all = [] {
    if (const Backend* gpu = gpu_under_test()) return in_several_geometries(gpu);
    std::vector<const Backend*> backends = host_backends();
#if SAMEBITS_WIDE_KERNELS
    static const HostBackend wide("cpu", wide_kernels());
    backends.insert(backends.begin(), &wide);
#endif
    return backends;
  }();
  return all;
}

void expect_conformance(const Tensors& outputs) {
  const Tensors expected = [&] {
    const UsingContext reference({host_backends().back(), 1});
    return evaluate(outputs, {.rewrites = Rewrites::none, .tile = false, .fuse = false});
  }();
  for (int number = 0; const Backend* backend : backends_under_test()) {
    SCOPED_TRACE(testing::Message() << "back end " << number++);
    for (const int threads : {1, 3}) {
      const UsingContext candidate({backend, threads});
      const Tensors actual =
          evaluate(outputs, threads == 1 ? PassOptions() : user_passes(Rewrites::exact));
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        ASSERT_TRUE(same_elements(actual[i], expected[i]))
            << "output " << i << ", " << primitive(outputs[i]->op).name << " "
            << to_string(outputs[i].dtype()) << shape_text(outputs[i].shape()) << ", on "
            << backend->device() << " " << backend->isa() << " with " << threads << " threads";
      }
    }
  }
}

}  // namespace samebits::detail

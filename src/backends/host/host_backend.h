#pragma once

#include "backends/backend.h"
#include "backends/host/interpreter.h"

namespace samebits::detail {

/// A back end that interprets programs in host memory with a set of kernels.
class HostBackend final : public Backend {
 public:
  HostBackend(std::string_view device, const KernelSet& kernels)
      : Backend(kernels.span_dots), device_(device), kernels_(kernels) {}

  [[nodiscard]] std::string_view device() const override { return device_; }
  [[nodiscard]] std::string_view isa() const override { return kernels_.isa; }
  [[nodiscard]] TilePolicy tile_policy() const override { return kernels_.tile_policy; }

  [[nodiscard]] std::unique_ptr<Executable> load(const Program& program) const override {
    return make_interpreter(program, kernels_);
  }

 private:
  std::string_view device_;
  KernelSet kernels_;
};

}  // namespace samebits::detail

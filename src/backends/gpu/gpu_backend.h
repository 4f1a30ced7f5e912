#pragma once

#include "backends/backend.h"
#include "backends/gpu/device.h"

namespace samebits::detail::gpu {

/// A back end that launches independent instructions together, over tiles as tall as the device has
/// room for.
class GpuBackend final : public Backend {
 public:
  /// Tuned to the device.
  explicit GpuBackend(Device& device);
  GpuBackend(Device& device, int units, TilePolicy policy);

  [[nodiscard]] std::string_view device() const override { return device_.name(); }
  [[nodiscard]] std::string_view isa() const override { return "scalar"; }
  [[nodiscard]] TilePolicy tile_policy() const override { return policy_; }
  [[nodiscard]] std::unique_ptr<Executable> load(const Program& program) const override;

 private:
  Device& device_;
  int units_;
  TilePolicy policy_;
};

}  // namespace samebits::detail::gpu

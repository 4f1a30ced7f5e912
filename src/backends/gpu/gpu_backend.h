#pragma once

#include "backends/backend.h"
#include "backends/gpu/device.h"
#include "backends/gpu/job_list.h"

namespace samebits::detail::gpu {

/// A back end that runs each instruction as launches, over tiles as tall as the device has room
/// for.
class GpuBackend final : public Backend {
 public:
  /// Tuned to the device.
  explicit GpuBackend(Device& device);
  GpuBackend(Device& device, Geometry geometry, TilePolicy policy);

  [[nodiscard]] std::string_view device() const override { return device_.name(); }
  [[nodiscard]] std::string_view isa() const override { return "scalar"; }
  [[nodiscard]] TilePolicy tile_policy() const override { return policy_; }
  [[nodiscard]] std::unique_ptr<Executable> load(const Program& program) const override;

 private:
  Device& device_;
  Geometry geometry_;
  TilePolicy policy_;
};

}  // namespace samebits::detail::gpu

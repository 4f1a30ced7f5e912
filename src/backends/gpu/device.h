#pragma once

#include <sys/types.h>

#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "backends/gpu/plugin.h"
#include "core/buffer.h"

namespace samebits::detail::gpu {

/// No driver survives `fork`.
[[noreturn]] void refuse_after_fork(std::string_view device);

/// One device of a plug-in. Any thread may use it. It must never be destroyed, since a tensor may
/// outlive everything else.
class Device final : public DeviceMemory {
 public:
  Device(const Plugin& plugin, int index, std::string name);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Facts& facts() const { return facts_; }
  /// Those copied from and to the host so far.
  [[nodiscard]] Index crossed_bytes() const { return crossed_bytes_; }

  [[nodiscard]] Buffer allocate(Index bytes) override;
  void copy(Region from, Region to) override;

  /// The address that kernels use for a region of this device.
  [[nodiscard]] std::byte* locate(Region region) const;

  void launch(Batch& batch);
  void forget(const Batch& batch) noexcept;

  /// Waits for the work under way. After it, nothing more is given back to the driver.
  void finish() noexcept;

 private:
  [[nodiscard]] std::unique_lock<std::mutex> enter();
  [[nodiscard]] bool is_usable() const;
  void check(Failure failure) const;
  void* take_block(Index bytes);
  void give_back(void* block, Index bytes) noexcept;

  const Plugin& plugin_;
  std::string name_;
  void* handle_ = nullptr;
  Facts facts_{};
  pid_t process_;
  std::atomic<bool> finished_ = false;
  std::atomic<Index> crossed_bytes_ = 0;
  std::mutex mutex_;
  std::map<Index, std::vector<void*>> spare_;  // By size. A driver takes long to free a block.
  Index spare_bytes_ = 0, used_bytes_ = 0;
};

}  // namespace samebits::detail::gpu

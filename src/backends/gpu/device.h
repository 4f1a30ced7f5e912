#pragma once

#include <sys/types.h>

#include <atomic>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "backends/gpu/plugin.h"
#include "core/buffer.h"

namespace samebits::detail::gpu {

/// No driver survives `fork`.
[[noreturn]] void refuse_after_fork(std::string_view device);

/// What a device has been given to do so far. Only a download makes the host wait for it.
struct Traffic {
  Index launches, groups, uploads, downloads, crossed_bytes;

  Traffic operator-(const Traffic& earlier) const {
    return {launches - earlier.launches, groups - earlier.groups, uploads - earlier.uploads,
            downloads - earlier.downloads, crossed_bytes - earlier.crossed_bytes};
  }
};

/// One device of a plug-in. Any thread may use it. It must never be destroyed, since a tensor may
/// outlive everything else.
class Device final : public DeviceMemory {
 public:
  Device(const Plugin& plugin, int index, std::string name);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Facts& facts() const { return facts_; }
  [[nodiscard]] Traffic traffic();

  [[nodiscard]] Buffer allocate(Index bytes) override;
  void copy(Region from, Region to) override;

  /// The address that kernels use for a region of this device.
  [[nodiscard]] std::byte* locate(Region region) const;

  void launch(const Tables& tables, std::span<const Launch> launches);

  /// Another library's memory on this device.
  [[nodiscard]] Region region_at(void* address, Index bytes);
  /// Makes the later work of another library's stream follow ours so far.
  void precede(std::intptr_t stream);
  /// Says that another library's work may still use memory that is ours again. Any thread may call
  /// it at any time, since it only makes our next call wait.
  void follow_other_libraries() noexcept { must_follow_ = true; }
  /// Waits for our work so far. A device that has failed says so at its next use.
  void wait() noexcept;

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
  std::atomic<bool> finished_ = false, must_follow_ = false;
  std::mutex mutex_;
  Traffic traffic_{};
  std::map<Index, std::vector<void*>> spare_;  // By size. A driver takes long to free a block.
  Index spare_bytes_ = 0, used_bytes_ = 0;
};

}  // namespace samebits::detail::gpu

#include "backends/gpu/device.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "core/error.h"

namespace samebits::detail::gpu {
namespace {

constexpr Index kMostSpareBytes = Index{256} << 20;

// A device that is really the CPU would let the host follow its addresses, and so hide a mistake
// that crashes on a GPU. The host therefore sees them with this bit flipped, which no CPU follows.
std::byte* flip_disguise(void* address) {
  return std::bit_cast<std::byte*>(std::bit_cast<std::uintptr_t>(address) ^ (1ULL << 62));
}

// Blocks have eight sizes between two powers of two, so that a spare one often fits. One too
// large to be kept as a spare would only waste the room.
Index block_size(Index bytes) {
  if (bytes > kMostSpareBytes) return round_up(bytes, 256);
  const auto eighth = static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(bytes)) / 8);
  return round_up(std::max<Index>(bytes, 1), std::max<Index>(eighth, 256));
}

Index megabytes(Index bytes) { return ceil_div(bytes, 1'000'000); }

}  // namespace

void refuse_after_fork(std::string_view device) {
  fail("the driver of {} was started before this process was forked\nStart workers with spawn.",
       device);
}

Device::Device(const Plugin& plugin, int index, std::string name)
    : plugin_(plugin), name_(std::move(name)), process_(getpid()) {
  check(plugin.open(index, &handle_, &facts_));
}

void Device::check(Failure failure) const {
  if (failure != nullptr) fail("the device {} failed: {}", name_, failure);
}

bool Device::is_usable() const { return !finished_ && getpid() == process_; }

std::unique_lock<std::mutex> Device::enter() {
  if (getpid() != process_) refuse_after_fork(name_);
  std::unique_lock lock(mutex_);
  if (must_follow_.exchange(false)) check(plugin_.wait(handle_, true));
  return lock;
}

void* Device::take_block(Index bytes) {
  void* block = nullptr;
  if (std::vector<void*>& fitting = spare_[bytes]; !fitting.empty()) {
    block = fitting.back();
    fitting.pop_back();
    spare_bytes_ -= bytes;
    return block;
  }
  if (bytes > facts_.memory_bytes - used_bytes_) return nullptr;
  check(plugin_.allocate(handle_, bytes, &block));
  if (block != nullptr) return block;
  spare_bytes_ = 0;
  for (const auto& [size, blocks] : std::exchange(spare_, {})) {
    for (void* spare : blocks) check(plugin_.release(handle_, spare));
  }
  check(plugin_.allocate(handle_, bytes, &block));
  return block;
}

// Work is done in order, so a block may be taken again while kernels still wait to use it.
void Device::give_back(void* block, Index bytes) noexcept {
  if (!is_usable()) return;
  const std::scoped_lock lock(mutex_);
  used_bytes_ -= bytes;
  if (spare_bytes_ + bytes > kMostSpareBytes) {
    plugin_.release(handle_, block);  // A device that has failed says so again at its next use.
    return;
  }
  spare_[bytes].push_back(block);
  spare_bytes_ += bytes;
}

Buffer Device::allocate(Index bytes) {
  const Index size = block_size(bytes);
  std::shared_ptr<void> owner;  // It is released after the lock.
  const auto lock = enter();
  void* const block = take_block(size);
  if (block == nullptr) {
    fail(
        "out of memory on {}: {} MB more were needed, beside the {} MB that samebits holds of its "
        "{} MB\nThe device \"cpu\" gives the same bits.",
        name_, megabytes(bytes), megabytes(used_bytes_), megabytes(facts_.memory_bytes));
  }
  used_bytes_ += size;
  owner = {block, [this, size](void* own) { give_back(own, size); }};
  if (bytes > 0) check(plugin_.zero(handle_, block, bytes));
  return {{flip_disguise(block), bytes, this}, std::move(owner)};
}

std::byte* Device::locate(Region region) const {
  ensure(region.device == this, "a kernel is given its own device's memory");
  return flip_disguise(region.address);
}

void Device::copy(Region from, Region to) {
  const auto address = [&](Region of) { return of.device == nullptr ? of.address : locate(of); };
  Crossing crossing = Crossing::none;
  if (from.device == nullptr) crossing = Crossing::to_device;
  if (to.device == nullptr) crossing = Crossing::to_host;
  const auto lock = enter();
  check(plugin_.copy(handle_, address(from), address(to), to.bytes, crossing));
  if (crossing == Crossing::none) return;
  ++(crossing == Crossing::to_device ? traffic_.uploads : traffic_.downloads);
  traffic_.crossed_bytes += to.bytes;
}

void Device::launch(const Tables& tables, std::span<const Launch> launches) {
  const auto lock = enter();
  check(plugin_.launch(handle_, &tables, launches.data(), static_cast<int>(launches.size())));
  traffic_.launches += std::ssize(launches);
  for (const Launch& each : launches) traffic_.groups += each.groups;
}

Traffic Device::traffic() {
  const auto lock = enter();
  return traffic_;
}

Region Device::region_at(void* address, Index bytes) {
  return {flip_disguise(address), bytes, this};
}

void Device::precede(std::intptr_t stream) {
  const auto lock = enter();
  check(plugin_.precede(handle_, stream));
}

void Device::wait() noexcept {
  if (!is_usable()) return;
  const std::scoped_lock lock(mutex_);
  plugin_.wait(handle_, false);
}

void Device::finish() noexcept {
  wait();
  finished_ = true;
}

}  // namespace samebits::detail::gpu

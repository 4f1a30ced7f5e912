#include "core/recycler.h"

#include <atomic>

namespace samebits::detail {

// It takes no lock, so a forked child cannot inherit one that is held.
struct Recycler::Shelf {
  DeviceMemory* device = nullptr;
  Index bytes = 0;
  std::atomic<Buffer*> spare = nullptr;

  ~Shelf() { delete spare.load(); }
};

Recycler::Recycler(DeviceMemory* device, Index bytes) : shelf_(std::make_shared<Shelf>()) {
  shelf_->device = device;
  shelf_->bytes = bytes;
}

Buffer Recycler::lend() const {
  Buffer* buffer = shelf_->spare.exchange(nullptr);
  if (buffer == nullptr) buffer = new Buffer(allocate_on(shelf_->device, shelf_->bytes));
  const auto give_back = [weak = std::weak_ptr(shelf_)](Buffer* used) {
    const std::shared_ptr<Shelf> shelf = weak.lock();
    delete (shelf ? shelf->spare.exchange(used) : used);
  };
  return {static_cast<Region>(*buffer), std::shared_ptr<Buffer>(buffer, give_back)};
}

}  // namespace samebits::detail

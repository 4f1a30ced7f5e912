#include "core/buffer.h"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

#include "core/error.h"

namespace samebits::detail {
namespace {

constexpr Index kHugePage = Index{2} << 20;

[[noreturn]] void out_of_memory(Index bytes) {
  throw OutOfMemory(
      fmt::format("out of memory: {} MB more were needed", ceil_div(bytes, 1'000'000)));
}

// The system zeroes mapped pages when they are first touched, so unused ones cost nothing.
std::shared_ptr<void> map_pages(Index bytes, int flags = 0) {
  void* pages =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  if (pages == MAP_FAILED) out_of_memory(bytes);
#ifdef MADV_HUGEPAGE
  madvise(pages, bytes, MADV_HUGEPAGE);  // Only advice: a refusal costs speed and nothing else.
#endif
  return {pages, [bytes](void* address) { munmap(address, bytes); }};
}

std::shared_ptr<void> allocate_lines(Index bytes) {
  const Index padded = round_up(bytes + 1, kCacheLine);
  void* lines = std::aligned_alloc(kCacheLine, padded);
  if (lines == nullptr) out_of_memory(bytes);
  std::memset(lines, 0, padded);
  return {lines, [](void* address) { std::free(address); }};
}

}  // namespace

Buffer allocate_host(Index bytes) {
  auto owner = bytes >= kHugePage ? map_pages(bytes) : allocate_lines(bytes);
  auto* address = static_cast<std::byte*>(owner.get());
  return {{address, bytes}, std::move(owner)};
}

Buffer reserve_host(Index bytes) {
  if (bytes < kHugePage) return allocate_host(bytes);
  auto owner = map_pages(bytes, MAP_NORESERVE);
  return {{static_cast<std::byte*>(owner.get()), bytes}, owner};
}

Buffer allocate_on(DeviceMemory* device, Index bytes) {
  return device == nullptr ? allocate_host(bytes) : device->allocate(bytes);
}

Buffer moved_to(DeviceMemory* device, const Buffer& buffer) {
  if (buffer.device == device) return buffer;
  Buffer copy = allocate_on(device, buffer.bytes);
  copy_bytes(buffer, copy);
  return copy;
}

Buffer copy_of(Region region) {
  Buffer copy = allocate_on(region.device, region.bytes);
  copy_bytes(region, copy);
  return copy;
}

void copy_bytes(Region from, Region to) {
  if (to.bytes == 0) return;
  if (from.device == nullptr && to.device == nullptr) {
    std::memcpy(to.address, from.address, to.bytes);
  } else if (from.device == nullptr || to.device == nullptr || from.device == to.device) {
    (from.device != nullptr ? from : to).device->copy(from, to);
  } else {
    const Buffer between = allocate_host(to.bytes);
    from.device->copy(from, between);
    to.device->copy(between, to);
  }
}

}  // namespace samebits::detail

#include "core/growth.h"

#include <sys/mman.h>

namespace samebits::detail {
namespace {

constexpr Index kLeastMapped = Index{2} << 20;  // A huge page.

struct Mapping {
  void* pages = MAP_FAILED;
  Index bytes = 0;

  void operator()(void* /*owner*/) const {
    if (pages != MAP_FAILED) munmap(pages, bytes);
  }
};

}  // namespace

bool grow_host(Buffer& buffer, Index bytes) {
  const Buffer old = buffer;
  auto* mapping = std::get_deleter<Mapping>(buffer.owner);
  if (bytes < kLeastMapped) {
    buffer = allocate_host(bytes);
    copy_bytes(old, buffer.part(0, old.bytes));
    return true;
  }
  bytes = round_up(bytes, kLeastMapped);
  const bool is_new = mapping == nullptr;
  if (is_new) {
    buffer.owner = std::shared_ptr<void>(nullptr, Mapping());
    mapping = std::get_deleter<Mapping>(buffer.owner);
  }
  void* const pages =
      is_new ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
             : mremap(mapping->pages, mapping->bytes, bytes, MREMAP_MAYMOVE);
  if (pages == MAP_FAILED) {
    buffer = old;
    return false;
  }
  madvise(pages, bytes, MADV_HUGEPAGE);
  *mapping = {pages, bytes};
  buffer.address = static_cast<std::byte*>(pages);
  buffer.bytes = bytes;
  if (is_new) copy_bytes(old, buffer.part(0, old.bytes));
  return true;
}

}  // namespace samebits::detail

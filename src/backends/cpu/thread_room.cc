#include "backends/cpu/thread_room.h"

#include <bit>
#include <exception>
#include <utility>

namespace samebits::detail {
namespace {

thread_local Buffer kept_room;

}  // namespace

ThreadRoom::ThreadRoom(Index bytes) noexcept : buffer_(std::exchange(kept_room, {})) {
  if (buffer_.bytes >= bytes) return;
  // A block that is meant to fill a cache would overflow some of its sets on small pages.
  constexpr Index kMostOnSmallPages = Index{128} << 10, kTwoHugePages = Index{4} << 20;
  if (bytes > kMostOnSmallPages) bytes = std::max(bytes, kTwoHugePages);
  buffer_ = {};
  try {
    buffer_ = allocate_host(static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(bytes))));
  } catch (const std::exception&) {
    return;
  }
}

ThreadRoom::~ThreadRoom() { kept_room = std::move(buffer_); }

}  // namespace samebits::detail
